"""Decides whose fault a failure is, by the type of its error, and fails the video if it is to blame."""

import logging

from resight.errors import (
    DamagedBlobError,
    EventError,
    PictureError,
    RefusedValueError,
    ResightError,
    VideoError,
)
from resight.logs import without_queries
from resight.storage.catalog import Catalog
from resight.v1 import events_pb2 as events
from resight.v1.upload_pb2 import Upload
from resight.videos import revisions
from resight.videos.fetching.download import FetchError, FileGoneError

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
