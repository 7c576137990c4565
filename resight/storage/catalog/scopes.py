"""Which videos a search may look in. Only the catalog decides: what is said of a video can change."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, func, select

from resight.storage.catalog.database import Catalog
from resight.storage.catalog.listing import MAY_BE_NAMED
from resight.storage.catalog.schema import chunks, videos
from resight.storage.catalog.videos import in_utc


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
        conditions: list[ColumnElement[bool]] = [] if self.include_private else [MAY_BE_NAMED]
        if self.video_ids:
            conditions.append(videos.c.video_id.in_(self.video_ids))
        if self.uploader_ids:
            conditions.append(videos.c.uploader_id.in_(self.uploader_ids))
        if self.uploaded_from:
            conditions.append(videos.c.uploaded_at >= in_utc(self.uploaded_from))
        if self.uploaded_before:
            conditions.append(videos.c.uploaded_at < in_utc(self.uploaded_before))
        return [videos.c.video_id == chunks.c.video_id, *conditions] if conditions else []


def count_chunks(catalog: Catalog, scope: Scope) -> int:
    with catalog.reading() as connection:
        return connection.execute(
            select(func.count(chunks.c.video_id)).where(*scope.on_chunks())
        ).scalar_one()


def video_ids(catalog: Catalog, scope: Scope, limit: int) -> Sequence[str]:
    """Up to so many of the videos that are within a scope and have chunks."""
    query = select(chunks.c.video_id).where(*scope.on_chunks()).distinct().limit(limit)
    with catalog.reading() as connection:
        return connection.scalars(query).all()
