"""Checks a request about a video, and applies its description: who uploaded it, when, and who may see it.

What a request leaves out stays as it was, so a private video stays private. A caller that passes a
connection has locked the video's row.
"""

from datetime import UTC
from typing import Any

from sqlalchemy import Connection

from resight.copies import groups, recorded_copies
from resight.errors import EventError
from resight.identifiers import ID_RULE, is_id
from resight.matches.withholding import publish_all
from resight.storage.catalog.schema import videos
from resight.storage.catalog.videos import Record, in_utc
from resight.v1.upload_pb2 import VISIBILITY_PRIVATE, VISIBILITY_PUBLIC, Upload
from resight.v1.video_pb2 import STATUS_DELETED
from resight.videos.uris import without_secrets

MAX_URI_BYTES = 2048
"""The longest URI, not counting its query. PostgreSQL cannot index much more."""
MAX_REVISION = 1 << 62
MAX_REQUEST_BYTES = 32 << 10


def checked(upload: Upload, *, may_report: bool = False) -> Upload:
    """Return a request that the catalog can hold, or raise EventError."""
    if not (is_id(upload.video_id) and upload.video_id.strip()):
        raise EventError(f"video_id {ID_RULE}")
    uri_bytes = len(without_secrets(upload.uri).encode())
    faults = {
        'the event has neither a "uri" nor "delete": true': not (
            asks_for_change(upload) or upload.HasField("report")
        ),
        f"uri is longer than {MAX_URI_BYTES} bytes": uri_bytes > MAX_URI_BYTES,
        "a report is no submission: call ReportVideo": upload.HasField("report") and not may_report,
        "uri holds a NUL": "\0" in upload.uri,
        f"uploader_id {ID_RULE}": upload.uploader_id and not is_id(upload.uploader_id),
        f"revision must lie between 0 and {MAX_REVISION}": not 0 <= upload.revision <= MAX_REVISION,
        "uploaded_at must lie between the years 100 and 9000": not _is_a_date(upload),
        f"the event is larger than {MAX_REQUEST_BYTES} bytes": upload.ByteSize() > MAX_REQUEST_BYTES,
    }
    for fault, applies in faults.items():
        if applies:
            raise EventError(fault, upload.video_id)
    return upload


def outranking_revision(record: Record, upload: Upload) -> int | None:
    """Return the revision of the stored request that makes this one void, if there is one."""
    newest = record.newest_revision
    if record.status == STATUS_DELETED and not upload.delete:
        return newest if upload.revision <= newest else None
    if upload.uri or upload.delete:
        return newest if upload.revision < newest else None
    return outranking_visibility(record, upload)


def outranking_visibility(record: Record, upload: Upload) -> int | None:
    """Return the revision of the stored visibility, if it differs from this request's and prevails."""
    private, stored = upload.visibility != VISIBILITY_PUBLIC, record.visibility_revision or 0
    differs = upload.visibility and private != record.is_private
    return stored if differs and (upload.revision, private) < (stored, record.is_private) else None


def asks_for_change(upload: Upload) -> bool:
    return bool(upload.uri or upload.delete or has_description(upload))


def has_description(upload: Upload) -> bool:
    return bool(upload.visibility or upload.uploader_id or upload.HasField("uploaded_at"))


def apply_description(connection: Connection, record: Record, upload: Upload) -> None:
    if record.status == STATUS_DELETED and upload.revision <= record.newest_revision:
        return
    said = {
        "uploader_id": upload.uploader_id,
        "uploaded_at": upload.HasField("uploaded_at") and upload.uploaded_at.ToDatetime(UTC),
    }
    is_newest = upload.revision >= record.newest_revision
    if news := {
        name: value for name, value in said.items() if value and (is_newest or not getattr(record, name))
    }:
        _update(connection, record, **news)
    if (at := news.get("uploaded_at")) and at != (record.uploaded_at and in_utc(record.uploaded_at)):
        recorded_copies.publish(
            connection, recorded_copies.involving(record.video_id)
        )  # another may now have come first
        groups.regroup(connection, record.video_id)
    if upload.visibility:
        _set_visibility(connection, record, upload.visibility != VISIBILITY_PUBLIC, upload.revision)


def erase_description(connection: Connection, record: Record, revision: int) -> None:
    """Forget a deleted video's description. A newer visibility stays, for an upload still to come."""
    _update(connection, record, uploader_id=None, uploaded_at=None, arrived_at=None)
    if (record.visibility_revision or 0) <= revision:
        _update(connection, record, visibility=None, visibility_revision=revision)


def _is_a_date(upload: Upload) -> bool:
    try:
        return 100 <= upload.uploaded_at.ToDatetime().year <= 9000
    except ValueError:
        return False


def _set_visibility(connection: Connection, record: Record, private: bool, revision: int) -> None:
    """Set who may see a video. The newest request wins, and of two at once, "private" does."""
    if record.visibility_revision is not None and (revision, private) <= (
        record.visibility_revision,
        record.is_private,
    ):
        return
    if private and not record.is_private:
        publish_all(connection, record.video_id, retracted=True)
    visibility = VISIBILITY_PRIVATE if private else VISIBILITY_PUBLIC
    _update(connection, record, visibility=visibility, visibility_revision=revision)
    if record.is_private and not private:
        publish_all(connection, record.video_id, retracted=False)


def _update(connection: Connection, record: Record, **values: Any) -> None:
    connection.execute(videos.update().where(videos.c.video_id == record.video_id), values)
