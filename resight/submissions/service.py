"""Takes in a service's requests to process and delete videos."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from resight.errors import ConflictError, RequestError
from resight.settings import Settings
from resight.storage import files
from resight.storage.catalog import videos
from resight.storage.stores import Stores
from resight.submissions.backlog import Backlog, backlog
from resight.v1.upload_pb2 import Upload
from resight.videos import fetching, inbox, requests, revisions, uris


class Queue(Protocol):
    """Where submissions wait for the stages: in this process, or in Kafka."""

    def check_room(self) -> None:
        """Raise BusyError if `put` would."""

    def put(self, upload: Upload, file: Path | None) -> None:
        """Block until the request would outlive this process. A file's bytes are kept, and give the URI."""

    def forget(self, deletion: Upload) -> None:
        """Drop the submissions that a deletion has superseded."""

    def is_alive(self) -> bool: ...

    def close(self, drain_s: float) -> None: ...


class Intake:
    """Threads may share an intake. Every call may block."""

    def __init__(self, settings: Settings, stores: Stores, queue: Queue) -> None:
        self._settings = settings
        self._stores = stores
        self._queue = queue
        self._clock_lock = threading.Lock()
        self._clock_ms = 0

    def submit(self, upload: Upload, actor: str = "") -> int:
        """Queue the file at a URI or, with none, change what is said of a video. Return the revision."""
        _check(upload)
        if not upload.uri:
            self._give_revision(upload)
            revisions.describe(self._stores.catalog, upload)
            return upload.revision
        uris.locate(upload.uri, self._settings.upload_roots)
        self._give_revision(upload)
        return self._enqueue(upload, None, actor)

    def submit_bytes(self, upload: Upload, size_bytes: int, chunks: Iterable[bytes], actor: str = "") -> int:
        """Queue a file that arrives in pieces. Return the revision."""
        if upload.uri:
            raise RequestError("a stream's first message needs an upload with no uri")
        upload.uri = inbox.SCHEME
        _check(upload)
        self._queue.check_room()
        self._give_revision(upload)  # now, so that a deletion during the stream supersedes it
        with received(chunks, size_bytes, self._settings) as file:
            return self._enqueue(upload, file, actor)

    def delete(self, video_id: str, revision: int, actor: str) -> bool:
        """Erase a video, known or not, and say whether it was known."""
        deletion = requests.checked(Upload(video_id=video_id, revision=revision, delete=True))
        self._give_revision(deletion)
        existed = revisions.delete(self._stores.catalog, deletion, actor)
        self._queue.forget(deletion)
        self._stores.sweep()
        return existed

    def backlog(self) -> Backlog:
        return backlog(self._stores.catalog)

    def _enqueue(self, upload: Upload, file: Path | None, actor: str) -> int:
        self._queue.put(upload, file)
        revisions.note_queued(self._stores.catalog, upload, actor)
        return upload.revision

    def _give_revision(self, upload: Upload) -> None:
        if not upload.revision:
            upload.revision = self._next_revision(upload.video_id)
            return
        record = videos.record_of(self._stores.catalog, upload.video_id)
        if record and (winner := requests.outranking_revision(record, upload)):
            rank = "the higher revision" if winner > upload.revision else "an overriding request of revision"
            raise ConflictError(f"the video already has {rank} {winner}")

    def _next_revision(self, video_id: str) -> int:
        """Never the same tick twice: the catalog does not know of replacements that are still queued."""
        with self._clock_lock:
            tick = self._clock_ms = max(self._clock_ms + 1, revisions.next_revision(None))
        return max(tick, revisions.next_revision(videos.record_of(self._stores.catalog, video_id)))


@contextmanager
def received(chunks: Iterable[bytes], size_bytes: int, settings: Settings) -> Iterator[Path]:
    """Save a stream's bytes to a temporary file, and refuse a stream that was cut short."""
    if not size_bytes:
        raise RequestError("a stream's first message needs size_bytes")
    files.check_size(size_bytes, settings.video.limits.max_bytes)
    with fetching.saved((chunk for chunk in chunks), settings) as file:
        if (held := file.stat().st_size) != size_bytes:
            raise RequestError(f"the stream held {held:,} bytes, and size_bytes is {size_bytes:,}")
        yield file


def _check(upload: Upload) -> None:
    upload.DiscardUnknownFields()
    requests.checked(upload)
    if upload.delete:
        raise RequestError("an upload that is submitted cannot delete: call DeleteVideo")
