"""Decides whose fault a failure is, by the type of its error, and fails the video if it is to blame."""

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
from resight.storage.catalog import Catalog
from resight.v1 import events_pb2 as events
from resight.v1.upload_pb2 import Upload
from resight.videos import revisions
from resight.videos.fetching import FetchError, FileGoneError

logger = logging.getLogger(__name__)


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
"""The first that fits holds."""


def is_outage(error: Exception) -> bool:
    """Whether a store, a network or the machine is at fault, so that no video is and waiting may help."""
    if isinstance(error, OSError):
        return error.errno is not None  # libraries raise one with no number about bad data
    return isinstance(error, ResightError) and not isinstance(error, tuple(_FAULTS))


def fault_of(error: Exception) -> events.Fault.ValueType:
    """The kind of an error that is no outage."""
    return next((fault for kind, fault in _FAULTS.items() if isinstance(error, kind)), events.FAULT_INTERNAL)


def cause_of(error: Exception) -> str:
    """The words that users are given."""
    return str(error) if isinstance(error, ResightError) else without_queries(f"internal error: {error!r}")


def fail_video(catalog: Catalog, upload: Upload, error: Exception) -> None:
    """Record that a request has failed, and log the traceback of a bug."""
    if not isinstance(error, ResightError):
        logger.error("A stage broke on %r.", upload.video_id, exc_info=error)
    cause, is_gone = cause_of(error), isinstance(error, FileGoneError)
    try:
        revisions.fail(catalog, upload, cause, file_is_gone=is_gone)
    except RefusedValueError:
        revisions.fail(catalog, Upload(video_id=upload.video_id, revision=upload.revision), cause)


FIRST_BACKOFF_S = 0.2

_Result = TypeVar("_Result")


class HandedBack(BaseException):
    """The process is stopping, and leaves this work to another. No handler of faults may catch it."""


class RetryPolicy:
    """Repeats an action with exponential backoff during an outage. Safe to share between threads."""

    def __init__(self, stage: str, max_backoff_s: float, stopping: threading.Event) -> None:
        self._stage, self._max_backoff_s, self._stopping = stage, max_backoff_s, stopping
        self._troubled: set[int] = set()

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
            self._troubled.discard(threading.get_ident())

    def is_untroubled(self) -> bool:
        return not self._troubled

    def _pause(self, error: Exception, seconds: float) -> None:
        self._troubled.add(threading.get_ident())
        metrics.RETRIES.labels(self._stage, error.store if isinstance(error, StoreError) else "other").inc()
        logger.warning("Trying again in %.1f s: %s", seconds, str(error))
        if self._stopping.wait(seconds):
            raise HandedBack
