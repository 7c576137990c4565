"""What people page through. No query here reads more rows as the catalog grows."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    CursorResult,
    Executable,
    Select,
    and_,
    func,
    literal,
    select,
    tuple_,
    union_all,
)

from resight.copies import recorded_copies
from resight.matches.match_listing import MatchCursor
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.schema import matches, outbox, videos
from resight.storage.catalog.videos import in_utc, problem_of
from resight.v1.match_pb2 import Matches, ObjectMatch
from resight.v1.upload_pb2 import VISIBILITY_PRIVATE
from resight.v1.video_pb2 import STATUS_DELETED, STATUS_UNSPECIFIED, Status


@dataclass(frozen=True, slots=True)
class VideoRow:
    video_id: str
    status: Status.ValueType
    error: str
    is_private: bool
    arrived_at: datetime | None
    """None until a worker has read its file."""
    newest_revision: int


_ROWS = select(
    *videos.c["video_id", "status", "error", "fetch_error", "visibility", "arrived_at", "newest_revision"]
).where(videos.c.status != STATUS_UNSPECIFIED, videos.c.status != STATUS_DELETED)


def newest(
    catalog: Catalog,
    before: tuple[datetime, str] | None,
    limit: int,
    status: Status.ValueType = STATUS_UNSPECIFIED,
) -> list[VideoRow]:
    """Of one status, unless that is unspecified. A video that is only queued is left out."""
    key = videos.c.arrived_at, videos.c.video_id
    query = _ROWS.where(videos.c.arrived_at.is_not(None)).order_by(*(column.desc() for column in key))
    if before:
        query = query.where(tuple_(*key) < tuple_(*map(literal, before, (column.type for column in key))))
    if status != STATUS_UNSPECIFIED:
        query = query.where(videos.c.status == status)
    return _rows(catalog, query.limit(limit))


def by_id(
    catalog: Catalog, after: str, limit: int, status: Status.ValueType, prefix: str = ""
) -> list[VideoRow]:
    """Of one status, unless that is unspecified."""
    start = videos.c.video_id > after if after else videos.c.video_id >= prefix
    query = _ROWS.where(start).order_by(videos.c.video_id).limit(limit)
    rows = _rows(catalog, query if status == STATUS_UNSPECIFIED else query.where(videos.c.status == status))
    return [row for row in rows if row.video_id.startswith(prefix)]


def unread(catalog: Catalog, before: tuple[int, str] | None, limit: int) -> list[VideoRow]:
    """The videos that keep earlier results since their newest file was not read, latest request first."""
    key = videos.c.newest_revision, videos.c.video_id
    query = _ROWS.where(videos.c.fetch_error.is_not(None)).order_by(*(column.desc() for column in key))
    return _rows(catalog, (query.where(tuple_(*key) < before) if before else query).limit(limit))


def count_with_status(catalog: Catalog, status: Status.ValueType, up_to: int) -> int:
    return _count(catalog, select(videos.c.status).where(videos.c.status == status), up_to)


def count_unpublished(catalog: Catalog, up_to: int) -> int:
    return _count(catalog, select(outbox.c.sequence), up_to)


def matches_of(
    catalog: Catalog, video_id: str, after: MatchCursor, limit: int, match_id: str = ""
) -> Matches:
    """Up to `limit` of each kind, or the one that is named, whatever the other video's standing."""

    def wanted(row: Any) -> ColumnElement[bool]:
        follows = tuple_(-row.score, row.match_id) > (-after.score, after.match_id)
        return and_(follows, row.match_id == match_id) if match_id else follows

    def seen_from(own: str, other: str) -> Select[Any]:
        pair = matches.c
        return select(
            pair.match_id,
            pair.score,
            *(pair[own + name].label(name) for name in ("object_id", "label")),
            *(pair[other + name].label(f"other_{name}") for name in ("video_id", "object_id", "label")),
        ).where(pair[f"{own}video_id"] == video_id, wanted(pair))

    def best(query: Select[Any] | CompoundSelect[Any]) -> CursorResult[Any]:
        row = query.selected_columns
        return connection.execute(query.order_by(row.score.desc(), row.match_id).limit(limit))

    copy = recorded_copies.ROWS.selected_columns
    with catalog.reading() as connection:
        objects = best(union_all(seen_from("", "other_"), seen_from("other_", ""))).mappings().all()
        copied = best(recorded_copies.ROWS.where(copy.video_id == video_id, wanted(copy)))
        return Matches(
            objects=(ObjectMatch(**row) for row in objects), copies=map(recorded_copies.message, copied)
        )


def _rows(catalog: Catalog, query: Executable) -> list[VideoRow]:
    with catalog.reading() as connection:
        return [
            VideoRow(
                video_id=row.video_id,
                status=row.status,
                error=problem_of(row.error, row.fetch_error),
                is_private=row.visibility == VISIBILITY_PRIVATE,
                arrived_at=row.arrived_at and in_utc(row.arrived_at),
                newest_revision=row.newest_revision,
            )
            for row in connection.execute(query)
        ]


def _count(catalog: Catalog, query: Select[Any], up_to: int) -> int:
    with catalog.reading() as connection:
        return connection.execute(
            select(func.count()).select_from(query.limit(up_to).subquery())
        ).scalar_one()
