"""Decides whose fault a failure is, by the type of its error. An outage is waited out, and a video fails."""

import logging
import random
import threading
from collections.abc import Callable
from typing import TypeVar

from resight import metrics
from resight.errors import (
    DamagedBlobError,
    EventError,
    PictureError,
    RefusedValueError,
    ResightError,
    StoreError,
    VideoError,
)
from resight.logs import without_queries
from resight.moderation.hash_lists.failed_files import check_failed_file
from resight.storage.catalog import Catalog
from resight.storage.stores import Stores
from resight.v1 import events_pb2 as events
from resight.v1.upload_pb2 import Upload
from resight.videos import revisions
from resight.videos.fetching import FetchError, FileGoneError

logger = logging.getLogger(__name__)

FIRST_BACKOFF_S = 0.2
_Result = TypeVar("_Result")


class CrashesError(VideoError):
    """Too many workers died over one event."""


_FAULTS: dict[type[Exception], events.Fault.ValueType] = {
    EventError: events.FAULT_EVENT,
    CrashesError: events.FAULT_CRASHES,
    FetchError: events.FAULT_UNAVAILABLE,
    VideoError: events.FAULT_VIDEO,
    PictureError: events.FAULT_VIDEO,
    DamagedBlobError: events.FAULT_DAMAGED,
}
"""An error has the fault of the first type that it is an instance of."""


def is_outage(error: Exception) -> bool:
    """Say whether a store, a network or the machine is at fault, so that waiting may help."""
    if isinstance(error, OSError):
        return error.errno is not None  # libraries raise one with no number about bad data
    return isinstance(error, ResightError) and not isinstance(error, tuple(_FAULTS))


def fault_of(error: Exception) -> events.Fault.ValueType:
    """Classify an error that is no outage."""
    return next((fault for kind, fault in _FAULTS.items() if isinstance(error, kind)), events.FAULT_INTERNAL)


def cause_of(error: Exception) -> str:
    """Describe an error in the words that users are given."""
    return str(error) if isinstance(error, ResightError) else without_queries(f"internal error: {error!r}")


def discard_if_superseded(stores: Stores, upload: Upload) -> bool:
    """Say whether a newer request has replaced this one and, if so, remove what this one has written."""
    if superseded := revisions.list_if_superseded(stores.catalog, upload):
        stores.sweep()
    return superseded


def fail_video(catalog: Catalog, upload: Upload, error: Exception) -> None:
    """Record that a request has failed, and log the traceback of a bug."""
    if not isinstance(error, ResightError):
        logger.error("A stage broke on %r.", upload.video_id, exc_info=error)
    cause, is_gone = cause_of(error), isinstance(error, FileGoneError)
    try:
        revisions.fail(catalog, upload, cause, file_is_gone=is_gone)
    except RefusedValueError:
        revisions.fail(catalog, Upload(video_id=upload.video_id, revision=upload.revision), cause)
    check_failed_file(catalog, upload.video_id)


class HandedBack(BaseException):
    """The process is stopping, and leaves this work to another. No handler of faults may catch it."""


class RetryPolicy:
    """Repeats an action with exponential backoff during an outage. Safe to share between threads."""

    def __init__(self, stage: str, max_backoff_s: float, stopping: threading.Event) -> None:
        self._stage, self._max_backoff_s, self._stopping = stage, max_backoff_s, stopping
        self._waiting_threads: set[int] = set()

    def __call__(self, action: Callable[[], _Result]) -> _Result:
        """Block until `action` succeeds or raises a fault that is not ours. Raises HandedBack on stopping."""
        # Not tenacity, which ties each fault into a cycle: its sockets would stay open until a collection.
        longest_s = FIRST_BACKOFF_S
        try:
            while True:
                try:
                    return action()
                except Exception as error:
                    if not is_outage(error):
                        raise
                    self._pause(error, random.uniform(FIRST_BACKOFF_S, longest_s))
                longest_s = min(2 * longest_s, self._max_backoff_s)
        finally:
            self._waiting_threads.discard(threading.get_ident())

    def is_healthy(self) -> bool:
        return not self._waiting_threads

    def _pause(self, error: Exception, seconds: float) -> None:
        self._waiting_threads.add(threading.get_ident())
        metrics.RETRIES.labels(self._stage, error.store if isinstance(error, StoreError) else "other").inc()
        logger.warning("Trying again in %.1f s: %s", seconds, str(error))
        if self._stopping.wait(seconds):
            raise HandedBack
