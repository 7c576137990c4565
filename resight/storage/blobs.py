"""Files in a folder or a bucket, kept by video and revision."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore

from resight.errors import StoreError
from resight.settings import Settings
from resight.settings.service import StoreSettings
from resight.storage.buckets import first_line, open_bucket
from resight.v1.upload_pb2 import Upload

FORMAT_VERSION = 1
"""Leads every path, so that no version of resight reads another's blobs."""


class Blobs:
    """Safe to share between threads. Every call may block, and raises StoreError."""

    def __init__(self, location: Path | str, servers: StoreSettings | None = None) -> None:
        """Open a folder, or the URL of a folder or bucket."""
        self._store: ObjectStore
        with _store_faults():
            if isinstance(location, Path):
                self._store = LocalStore(location, mkdir=True, automatic_cleanup=True)
            elif location.startswith("file:"):
                self._store = LocalStore.from_url(location, mkdir=True, automatic_cleanup=True)
            else:
                self._store = open_bucket(location, servers or StoreSettings())

    @classmethod
    def open(cls, settings: Settings) -> "Blobs":
        return cls(settings.blobs or settings.data / "blobs", settings.stores)

    def put(self, upload: Upload, kind: str, content: bytes) -> str:
        """Store something that came from an upload, whole or not at all, and return its path.

        The name comes from the content, so that work done twice never changes a blob under its reader.
        """
        name = f"{hashlib.sha256(content).hexdigest()[:16]}.{kind}"
        path = f"{_folder(upload.video_id)}/{upload.revision}/{name}"
        with _store_faults():
            self._store.put(path, content, use_multipart=False)
        return path

    def get(self, path: str) -> bytes:
        with _store_faults():
            return bytes(self._store.get(path).bytes())

    def get_ranges(self, path: str, offsets: list[int], sizes: list[int]) -> list[bytes]:
        """Read parts of one blob. Parts that lie close together share a request."""
        with _store_faults():
            return [bytes(part) for part in self._store.get_ranges(path, starts=offsets, lengths=sizes)]

    def sweep(self, video_id: str, before: int) -> None:
        """Remove the blobs of a video's revisions below `before`."""
        with _store_faults():
            paths = [blob["path"] for batch in self._store.list(_folder(video_id)) for blob in batch]
            for path in paths:
                if int(path.split("/")[-2]) < before:
                    with suppress(FileNotFoundError):
                        self._store.delete(path)


def _folder(video_id: str) -> str:
    digest = hashlib.sha256(video_id.encode()).hexdigest()
    return f"v{FORMAT_VERSION}/videos/{digest[:2]}/{digest[2:32]}"


@contextmanager
def _store_faults() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        raise StoreError(f"blobs: {first_line(error)}") from error
