"""Files in a folder or a bucket, kept by video and revision."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore

from resight.errors import BlobsError, ResightError, VideoError
from resight.settings import Settings
from resight.settings.service import StoreSettings
from resight.storage import files
from resight.storage.buckets import first_line, open_bucket
from resight.v1.upload_pb2 import Upload

if TYPE_CHECKING:
    from obstore import GetResult

FORMAT_VERSION = 1
"""Leads every path, so that no version of resight reads another's blobs."""


class Blobs:
    """Safe to share between threads. Every call may block, and raises StoreError."""

    def __init__(self, location: Path | str, servers: StoreSettings | None = None) -> None:
        """Open a folder, or the URL of a folder or bucket."""
        self._store: ObjectStore
        with _store_faults():
            if isinstance(location, str) and location.startswith("s3://"):
                self._store = open_bucket(location, servers or StoreSettings())
            else:
                self._store = LocalStore(_local_folder(location), mkdir=True, automatic_cleanup=True)

    @classmethod
    def open(cls, settings: Settings) -> "Blobs":
        return cls(settings.blobs or settings.data / "blobs", settings.stores)

    def put(self, upload: Upload, kind: str, content: bytes) -> str:
        """Store something that came from an upload, whole or not at all, and return its path.

        The name comes from the content, so that work done twice never changes a blob under its reader.
        """
        name = f"{hashlib.sha256(content).hexdigest()[:16]}.{kind}"
        path = f"{video_folder(upload.video_id)}/{upload.revision}/{name}"
        self.write(path, content)
        return path

    def write(self, path: str, content: bytes | Path) -> None:
        """Store bytes or a file at a path of the caller's choosing, whole or not at all."""
        with _store_faults():
            self._store.put(path, content, use_multipart=None if isinstance(content, Path) else False)

    def get(self, path: str) -> bytes:
        with _store_faults():
            return bytes(self._store.get(path).bytes())

    def get_ranges(self, path: str, offsets: list[int], sizes: list[int]) -> list[bytes]:
        """Read parts of one blob. Parts that lie close together share a request."""
        with _store_faults():
            return [bytes(part) for part in self._store.get_ranges(path, starts=offsets, lengths=sizes)]

    def chunks(self, path: str) -> Iterator[bytes] | None:
        """Read a blob of any size a piece at a time. None if it is not there."""

        def read(found: "GetResult") -> Iterator[bytes]:
            with _store_faults():
                yield from map(bytes, found.stream(min_chunk_size=1 << 20))

        with _store_faults(), suppress(FileNotFoundError):
            return read(self._store.get(path))
        return None

    def listing(self, folder: str) -> dict[str, datetime]:
        """The blobs under a folder, and when each was written."""
        with _store_faults():
            return {
                blob["path"]: blob["last_modified"] for batch in self._store.list(folder) for blob in batch
            }

    def remove(self, path: str) -> None:
        with _store_faults(), suppress(FileNotFoundError):
            self._store.delete(path)

    def sweep(self, video_id: str, before: int) -> None:
        """Remove the blobs of a video's revisions below `before`."""
        for path in self.listing(video_folder(video_id)):
            if int(path.split("/")[-2]) < before:
                self.remove(path)


def _local_folder(location: Path | str) -> Path:
    if isinstance(location, Path) or location.startswith("/"):
        return Path(location)
    try:
        return files.path_of(location)
    except VideoError:
        raise ResightError("bad setting blobs: write file:///absolute/path or s3://bucket/prefix") from None


def video_folder(video_id: str) -> str:
    digest = hashlib.sha256(video_id.encode()).hexdigest()
    return f"v{FORMAT_VERSION}/videos/{digest[:2]}/{digest[2:32]}"


@contextmanager
def _store_faults() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        raise BlobsError(f"blobs: {first_line(error)}") from error
