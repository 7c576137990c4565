"""What requests say about a video: who uploaded it, when, and who may see it.

What a request leaves out stays as it was, so a private video stays private. Callers hold the video's row.
"""

from datetime import UTC
from typing import Any

from sqlalchemy import Connection

from resight.copies import groups, recorded_copies
from resight.matches.withholding import announce_all
from resight.storage.catalog.schema import videos
from resight.storage.catalog.videos import Record, in_utc
from resight.v1.upload_pb2 import VISIBILITY_PRIVATE, VISIBILITY_PUBLIC, Upload
from resight.v1.video_pb2 import STATUS_DELETED


def is_in(upload: Upload) -> bool:
    return bool(upload.visibility or upload.uploader_id or upload.HasField("uploaded_at"))


def apply(connection: Connection, record: Record, upload: Upload) -> None:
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
        recorded_copies.announce(
            connection, recorded_copies.involving(record.video_id)
        )  # another may now have come first
        groups.regroup(connection, record.video_id)
    if upload.visibility:
        _set_visibility(connection, record, upload.visibility != VISIBILITY_PUBLIC, upload.revision)


def erase(connection: Connection, record: Record, revision: int) -> None:
    """For a deletion. A visibility that is newer than it belongs to an upload still to come."""
    _update(connection, record, uploader_id=None, uploaded_at=None, arrived_at=None)
    if (record.visibility_revision or 0) <= revision:
        _update(connection, record, visibility=None, visibility_revision=revision)


def clear_outdated(connection: Connection, video_id: str) -> None:
    """For a moderator's decision, which is made in the knowledge that a replacement was not examined."""
    connection.execute(videos.update().where(videos.c.video_id == video_id).values(outdated=None))


def _set_visibility(connection: Connection, record: Record, private: bool, revision: int) -> None:
    """The newest word holds, and of two at once, "private"."""
    if record.visibility_revision is not None and (revision, private) <= (
        record.visibility_revision,
        record.is_private,
    ):
        return
    if private and not record.is_private:
        announce_all(connection, record.video_id, retracted=True)
    visibility = VISIBILITY_PRIVATE if private else VISIBILITY_PUBLIC
    _update(connection, record, visibility=visibility, visibility_revision=revision)
    if record.is_private and not private:
        announce_all(connection, record.video_id, retracted=False)


def _update(connection: Connection, record: Record, **values: Any) -> None:
    connection.execute(videos.update().where(videos.c.video_id == record.video_id), values)
