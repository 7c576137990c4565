"""Which videos a search may look in. Only the catalog decides: what is said of a video can change."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from sqlalchemy import ColumnElement, exists, func, select

from resight.storage.catalog.database import Catalog
from resight.storage.catalog.schema import chunks, videos
from resight.storage.catalog.videos import RECOMMENDABLE, in_utc

RECOUNT_S = 60


@dataclass(frozen=True, slots=True)
class Scope:
    """A video is within it if it passes every filter that is given."""

    video_ids: Sequence[str] = ()
    uploader_ids: Sequence[str] = ()
    uploaded_from: datetime | None = None
    uploaded_before: datetime | None = None
    """A time with no zone is in UTC."""
    include_private: bool = True

    @property
    def is_narrowed(self) -> bool:
        return bool(self.video_ids or self.uploader_ids or self.uploaded_from or self.uploaded_before)

    def on_chunks(self) -> list[ColumnElement[bool]]:
        """The conditions that a row of `chunks` meets if it is within the scope."""
        conditions = self.on_videos()
        return [videos.c.video_id == chunks.c.video_id, *conditions] if conditions else []

    def on_videos(self) -> list[ColumnElement[bool]]:
        conditions: list[ColumnElement[bool]] = [] if self.include_private else [RECOMMENDABLE]
        if self.video_ids:
            conditions.append(videos.c.video_id.in_(self.video_ids))
        if self.uploader_ids:
            conditions.append(videos.c.uploader_id.in_(self.uploader_ids))
        if self.uploaded_from:
            conditions.append(videos.c.uploaded_at >= in_utc(self.uploaded_from))
        if self.uploaded_before:
            conditions.append(videos.c.uploaded_at < in_utc(self.uploaded_before))
        return conditions


def count_chunks(catalog: Catalog, scope: Scope, exact_up_to: int) -> int:
    """Past that, the count of a scope that is not narrowed may be a minute old: it reads every chunk."""
    counted = _count(catalog, scope, None if scope.is_narrowed else exact_up_to + 1)
    if scope.is_narrowed or counted <= exact_up_to:
        return counted
    return max(counted, _count_all(catalog, scope.include_private, time.monotonic() // RECOUNT_S))


def video_ids(catalog: Catalog, scope: Scope, limit: int) -> Sequence[str]:
    """Up to so many of the videos that are within a scope and have chunks."""
    has_chunks = exists().where(chunks.c.video_id == videos.c.video_id)
    query = select(videos.c.video_id).where(*scope.on_videos(), has_chunks).limit(limit)
    with catalog.reading() as connection:
        return connection.scalars(query).all()


@lru_cache(maxsize=2)
def _count_all(catalog: Catalog, include_private: bool, _period: float) -> int:
    return _count(catalog, Scope(include_private=include_private), None)


def _count(catalog: Catalog, scope: Scope, limit: int | None) -> int:
    within = select(chunks.c.video_id).where(*scope.on_chunks()).limit(limit).subquery()
    with catalog.reading() as connection:
        return connection.execute(select(func.count()).select_from(within)).scalar_one()
