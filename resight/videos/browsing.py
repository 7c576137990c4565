"""The queries behind the lists of videos. None of them reads more rows as the catalog grows."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Executable, Select, func, literal, select, tuple_

from resight.storage.catalog.database import Catalog
from resight.storage.catalog.schema import outbox, videos
from resight.storage.catalog.videos import in_utc, problem_of
from resight.v1.upload_pb2 import VISIBILITY_PRIVATE
from resight.v1.video_pb2 import STATUS_DELETED, STATUS_UNSPECIFIED, Status


@dataclass(frozen=True, slots=True)
class VideoRow:
    video_id: str
    status: Status.ValueType
    error: str
    is_private: bool
    arrived_at: datetime | None
    """This is None until a worker has read its file."""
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
    """List the newest videos, of one status if it is given. A video that is only queued is left out."""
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
    """List videos in order of id, of one status if it is given."""
    # Only in the order of their bytes do the ids with one prefix lie together. SQLite has no other order.
    key = videos.c.video_id.collate("C") if prefix and not catalog.is_sqlite else videos.c.video_id
    query = _ROWS.where(key > after if after else key >= prefix).order_by(key).limit(limit)
    rows = _rows(catalog, query if status == STATUS_UNSPECIFIED else query.where(videos.c.status == status))
    return [row for row in rows if row.video_id.startswith(prefix)]


def unread(catalog: Catalog, before: tuple[int, str] | None, limit: int) -> list[VideoRow]:
    """List the videos that keep earlier results since their newest file was not read, latest first."""
    key = videos.c.newest_revision, videos.c.video_id
    query = _ROWS.where(videos.c.fetch_error.is_not(None)).order_by(*(column.desc() for column in key))
    return _rows(catalog, (query.where(tuple_(*key) < before) if before else query).limit(limit))


def count_with_status(catalog: Catalog, status: Status.ValueType, up_to: int) -> int:
    return _count(catalog, select(videos.c.status).where(videos.c.status == status), up_to)


def count_unpublished(catalog: Catalog, up_to: int) -> int:
    return _count(catalog, select(outbox.c.sequence), up_to)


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
