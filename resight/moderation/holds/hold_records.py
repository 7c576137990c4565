"""Keyframes and verdicts that outlive their videos. A hold belongs to the bytes that it was placed on."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select, tuple_

from resight.moderation import policy
from resight.moderation.verdicts import cases
from resight.storage.catalog import audit
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.moderation_schema import holds
from resight.storage.catalog.schema import videos
from resight.storage.catalog.videos import Record, lock
from resight.v1.moderation_pb2 import Hold, Verdict
from resight.v1.stored_pb2 import HoldContents
from resight.v1.video_pb2 import STATUS_DELETED, STATUS_DONE, STATUS_PARTIAL

# The video had failed when the hold was placed, and a retry has since given it keyframes.
_LACKS_FOOTAGE = (func.length(holds.c.features) == 0) & videos.c.status.in_((STATUS_DONE, STATUS_PARTIAL))
_HOLDS = (
    select(holds.c.hold, holds.c.content, videos.c.status, videos.c.sha256, videos.c.revision)
    .add_columns(_LACKS_FOOTAGE.label("lacks_footage"))
    .join(videos, videos.c.video_id == holds.c.video_id)
    .order_by(holds.c.video_id, holds.c.hold_id)
)


def place(catalog: Catalog, hold: Hold, revision: int, contents: HoldContents) -> bool:
    """Give the hold its verdict, and store it. Return False if the video no longer has that revision's."""
    with catalog.writing() as connection:
        record = lock(connection, {hold.video_id})[hold.video_id]
        verdict = cases.read(connection, hold.video_id)
        if not verdict or not verdict.action or verdict.revision != revision:
            return False
        hold.verdict.CopyFrom(verdict)
        row = {
            "hold_id": hold.hold_id,
            "video_id": hold.video_id,
            "content": policy.content_keys(record.sha256, revision)[0],
            "hold": hold.SerializeToString(),
            "features": contents.SerializeToString(),
        }
        connection.execute(holds.insert(), row)
        audit.add(connection, hold.placed_by, "hold.place", hold.video_id, hold=hold.hold_id, note=hold.note)
        return True


def note_verdict(connection: Connection, record: Record, verdict: Verdict) -> None:
    """Add what a new verdict tells to the holds on its bytes."""
    on_these_bytes = holds.c.content.in_(policy.content_keys(record.sha256, record.revision))
    query = select(holds.c.hold).where(holds.c.video_id == record.video_id, on_these_bytes)
    for hold in map(Hold.FromString, connection.scalars(query).all()):
        hold.verdict.CopyFrom(policy.for_hold(hold.verdict, verdict))
        this = holds.update().where(holds.c.hold_id == hold.hold_id)
        connection.execute(this.values(hold=hold.SerializeToString()))


def release(catalog: Catalog, actor: str, hold: Hold) -> bool:
    with catalog.writing() as connection:
        if released := connection.execute(holds.delete().where(holds.c.hold_id == hold.hold_id)).rowcount > 0:
            audit.add(connection, actor, "hold.release", hold.video_id, hold=hold.hold_id)
        return released


def by_id(catalog: Catalog, hold_id: str) -> Hold | None:
    return next(iter(_read(catalog, holds.c.hold_id == hold_id)), None)


def on_video(catalog: Catalog, video_id: str) -> list[Hold]:
    """Oldest first."""
    return sorted(
        _read(catalog, holds.c.video_id == video_id), key=lambda hold: hold.placed_at.ToNanoseconds()
    )


def page(catalog: Catalog, after_video_id: str, after_hold_id: str, limit: int) -> list[Hold]:
    return _read(catalog, tuple_(holds.c.video_id, holds.c.hold_id) > (after_video_id, after_hold_id), limit)


def contents_of(catalog: Catalog, hold_id: str) -> HoldContents | None:
    """Where a hold's keyframes lie."""
    with catalog.reading() as connection:
        stored = connection.scalar(select(holds.c.features).where(holds.c.hold_id == hold_id))
    return None if stored is None else HoldContents.FromString(stored)


def all_ids(catalog: Catalog) -> list[str]:
    with catalog.reading() as connection:
        return list(connection.scalars(select(holds.c.hold_id)))


def _read(catalog: Catalog, which: ColumnElement[bool], limit: int | None = None) -> list[Hold]:
    with catalog.reading() as connection:
        return list(map(_message, connection.execute(_HOLDS.where(which).limit(limit))))


def _message(row: Row[*tuple[Any, ...]]) -> Hold:
    hold, present = Hold.FromString(row.hold), policy.content_keys(row.sha256, row.revision)
    hold.superseded = row.status == STATUS_DELETED or row.content not in present or row.lacks_footage
    return hold
