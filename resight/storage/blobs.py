"""Files in a folder or a bucket, kept by video and revision."""

import hashlib
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore

from resight.errors import BlobsError, DamagedBlobError, ResightError, StoreError, VideoError
from resight.settings import Settings
from resight.settings.stores import StoreSettings
from resight.storage import files
from resight.storage.buckets import first_line, open_bucket
from resight.v1.upload_pb2 import Upload

FORMAT_VERSION = 1
"""Every path begins with this, so that no version of resight reads another's blobs."""
ENTRIES = f"v{FORMAT_VERSION}/entries"
VIDEOS = f"v{FORMAT_VERSION}/videos"
REQUEST_TIMEOUT_S = 120
PIECE_BYTES = 8 << 20
REMEMBERED_READS = 256
"""So many blobs that were read in part are remembered, since one of them may be to blame for an error."""
_NAMED_BY_CONTENT = re.compile(r".*/([0-9a-f]{16})\.\w+")
_PLAIN_PATH = re.compile(r"(\w+/)+\w+\.\w+", re.ASCII)
"""Such a path cannot lead out of a folder."""


class Blobs:
    """The blobs of one installation. Threads may share them. Every call may block, and raises BlobsError.

    A read raises DamagedBlobError if the store answers and the blob is not as it was written.
    """

    def __init__(self, location: Path | str, servers: StoreSettings | None = None) -> None:
        """Open a folder, or the URL of a folder or bucket."""
        self._store: ObjectStore
        self._folder: Path | None = None
        self._read_in_part: deque[str] = deque(maxlen=REMEMBERED_READS)
        self._verify_once = lru_cache(maxsize=1 << 16)(self._verify)
        with _store_faults():
            if isinstance(location, str) and location.startswith("s3://"):
                self._store = open_bucket(location, servers or StoreSettings(), REQUEST_TIMEOUT_S)
            else:
                self._folder = _local_folder(location)
                self._store = LocalStore(self._folder, mkdir=True, automatic_cleanup=True)

    @classmethod
    def open(cls, settings: Settings) -> "Blobs":
        return cls(settings.blobs or settings.data / "blobs", settings.stores)

    def put(self, upload: Upload, kind: str, content: bytes) -> str:
        """Store something that came from an upload, whole or not at all, and return its path.

        The name comes from the content, so that work done twice never changes a blob under its reader.
        It is safe from a power cut only after `sync`.
        """
        path = _path_for(revision_folder(upload), kind, content)
        with _store_faults():
            self._store.put(path, content, use_multipart=False)
        return path

    def keep(self, folder: str, kind: str, content: bytes) -> str:
        """Write bytes under a name that comes from them, so that reads can verify them. Return the path."""
        path = _path_for(folder, kind, content)
        self.write(path, content)
        return path

    def write(self, path: str, content: bytes | Path) -> None:
        """Store bytes or a file at a path of the caller's choosing, whole or not at all, and for good."""
        with _store_faults():
            self._store.put(path, content, use_multipart=None if isinstance(content, Path) else False)
            self._sync([path])

    def sync(self, upload: Upload) -> None:
        """Make all that was put of an upload safe from a power cut. A bucket has done so already."""
        if self._folder:
            with _store_faults():
                self._sync(self.listing(revision_folder(upload)))

    def get(self, path: str) -> bytes:
        with _store_faults(), _if_missing(path):
            content = bytes(self._store.get(path).bytes())
        if named := _NAMED_BY_CONTENT.fullmatch(path):
            is_whole = _digest(content) == named[1]
        else:
            is_whole = bool(content)
        if not is_whole:
            raise DamagedBlobError(path, "is cut short or changed" if content else "is empty")
        return content

    def get_ranges(self, path: str, offsets: list[int], sizes: list[int]) -> list[bytes]:
        """Read parts of one blob. Parts that lie close together share a request.

        Verdicts rest on the blobs of entries, so each of those is verified whole when it is first read.
        """
        if path.startswith(ENTRIES):
            self._verify_once(path)
        self._read_in_part.append(path)
        try:
            with _store_faults(), _if_missing(path):
                parts = self._read_ranges(path, offsets, sizes)
        except BlobsError:
            if self.size(path) >= max(map(sum, zip(offsets, sizes, strict=True))):
                raise
            parts = []
        if list(map(len, parts)) != sizes:
            raise DamagedBlobError(path, "is cut short")
        return parts

    def size(self, path: str) -> int:
        with _store_faults(), _if_missing(path):
            return self._store.head(path)["size"]

    @contextmanager
    def blaming(self) -> Iterator[None]:
        """Turn an error into DamagedBlobError if a blob that was just read in part is not as it was written.

        A part has no checksum, so changed bytes show only by what they do to the code that parses them.
        """
        try:
            yield
        except Exception as error:
            is_explained = isinstance(error, ResightError) and type(error) is not StoreError
            for path in () if is_explained else dict.fromkeys(reversed(self._read_in_part.copy())):
                try:
                    self._verify(path)
                except DamagedBlobError as damage:
                    self._read_in_part.clear()
                    raise damage from error
            raise

    def chunks(self, path: str) -> Iterator[bytes] | None:
        """Read a blob of any size a piece at a time. None if it is not there.

        Each piece is a request with a timeout of its own, so that the whole may take any time.
        """

        def read(size: int) -> Iterator[bytes]:
            for start in range(0, size, PIECE_BYTES):
                with _store_faults():
                    piece = self._store.get_range(path, start=start, end=min(size, start + PIECE_BYTES))
                yield bytes(piece)

        with _store_faults(), suppress(FileNotFoundError):
            return read(self._store.head(path)["size"])
        return None

    def listing(self, folder: str) -> dict[str, datetime]:
        """List the blobs under a folder, and when each was written."""
        with _store_faults():
            return {
                blob["path"]: blob["last_modified"] for batch in self._store.list(folder) for blob in batch
            }

    def sizes(self, folder: str) -> dict[str, int]:
        """List the blobs under a folder, and the size of each."""
        with _store_faults():
            return {blob["path"]: blob["size"] for batch in self._store.list(folder) for blob in batch}

    def is_unused(self) -> bool:
        """Say whether the store holds nothing of any video."""
        with _store_faults():
            return not any(self._store.list(VIDEOS, chunk_size=1))

    def remove(self, path: str) -> None:
        with _store_faults(), suppress(FileNotFoundError):
            self._store.delete(path)

    def sweep(self, video_id: str, before: int) -> None:
        """Remove the blobs of a video's revisions below `before`."""
        folder = video_folder(video_id)
        for path in self.listing(folder):
            revision = path.removeprefix(f"{folder}/").partition("/")[0]
            is_stray = not revision.isdecimal()
            if is_stray or int(revision) < before:
                self.remove(path)

    def _read_ranges(self, path: str, offsets: list[int], sizes: list[int]) -> list[bytes]:
        """A file is read directly: the store hands each read to another thread, which waits for a core."""
        if self._folder is None or not _PLAIN_PATH.fullmatch(path):
            return list(map(bytes, self._store.get_ranges(path, starts=offsets, lengths=sizes)))
        with (self._folder / path).open("rb", buffering=0) as file:
            return [os.pread(file.fileno(), *each) for each in zip(sizes, offsets, strict=True)]

    def _verify(self, path: str) -> None:
        self.get(path)

    def _sync(self, paths: Iterable[str]) -> None:
        """Sync the files, and each folder that leads to them, since it may be new."""
        if not self._folder:
            return
        for name in {each for path in map(Path, paths) for each in (path, *path.parents)}:
            with suppress(FileNotFoundError):  # it was swept meanwhile
                descriptor = os.open(self._folder / name, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)


def is_verifiable(path: str) -> bool:
    """Say whether a blob's name holds a hash of its content."""
    return _NAMED_BY_CONTENT.fullmatch(path) is not None


def _path_for(folder: str, kind: str, content: bytes) -> str:
    return f"{folder}/{_digest(content)}.{kind}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _local_folder(location: Path | str) -> Path:
    if isinstance(location, Path) or location.startswith("/"):
        return Path(location)
    try:
        return files.path_of(location)
    except VideoError:
        raise ResightError("bad setting blobs: write file:///absolute/path or s3://bucket/prefix") from None


def revision_folder(upload: Upload) -> str:
    return f"{video_folder(upload.video_id)}/{upload.revision}"


def video_folder(video_id: str) -> str:
    digest = hashlib.sha256(video_id.encode()).hexdigest()
    return f"{VIDEOS}/{digest[:2]}/{digest[2:32]}"


@contextmanager
def _if_missing(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise DamagedBlobError(path, "is missing") from None


@contextmanager
def _store_faults() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        raise BlobsError(f"blobs: {first_line(error)}") from error
