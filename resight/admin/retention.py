"""Erases what must not be kept: old videos, and face vectors. Several processes may do so at once."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import NamedTuple

from sqlalchemy import select, tuple_

from resight.errors import RequestError
from resight.periodic import repeating
from resight.settings import Settings
from resight.settings.service import MAX_RETENTION_DAYS
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.schema import videos
from resight.storage.stores import Stores
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_DELETED, Outcome, Status
from resight.videos import revisions

logger = logging.getLogger(__name__)

ACTOR = "retention"
BATCH = 200


class _Arrival(NamedTuple):
    arrived_at: datetime
    video_id: str
    newest_revision: int
    status: Status.ValueType


def expire(
    stores: Stores,
    days: float | None,
    actor: str,
    dry_run: bool = False,
    progress: Callable[[Outcome], None] | None = None,
) -> int:
    """Erase the videos older than `days`, and return how many this call erased, or would have."""
    if days is None:
        raise RequestError("no age is given, and retention.days is not set")
    if not 0 < days <= MAX_RETENTION_DAYS:
        raise RequestError(f"the age must be above 0 and at most {MAX_RETENTION_DAYS:,} days, not {days:g}")
    count = 0
    if not dry_run:
        stores.sweep()  # what an earlier call left, if it was cut short
    for batch in _arrived_before(stores.catalog, datetime.now(UTC) - timedelta(days=days)):
        for video in batch:
            # Under the video's own revision, it beats every replay, and loses to any newer request.
            deletion = Upload(video_id=video.video_id, revision=video.newest_revision, delete=True)
            if dry_run or revisions.delete(stores.catalog, deletion, actor):
                count += 1
                if progress:
                    status = video.status if dry_run else STATUS_DELETED
                    progress(Outcome(video_id=video.video_id, status=status))
        if not dry_run:
            stores.sweep()
    return count


def applied(settings: Settings) -> AbstractContextManager[None]:
    """Apply `retention.days`, if it is set, in the background while the block lasts."""
    if settings.retention.days is None:
        return nullcontext()
    return repeating(ACTOR, partial(_apply, settings), settings.retention.interval_s)


def purge_faces(stores: Stores) -> None:
    """Erase every face vector, of whatever model."""
    from resight.storage.index.objects import FACES_KIND

    collections = stores.index().collections
    for name in collections.of_videos(FACES_KIND):
        collections.drop(name)


def _apply(settings: Settings) -> None:
    """Open stores for this one pass, since a consumer starts before it can reach any."""
    with closing(Stores(settings)) as stores:
        if count := expire(stores, settings.retention.days, ACTOR):
            logger.info("Erased %d videos that were past retention.days.", count)


def _arrived_before(catalog: Catalog, limit: datetime) -> Iterator[list[_Arrival]]:
    """Yield the videos that arrived before a time, oldest first. A deleted one has no time of arrival."""
    order = videos.c.arrived_at, videos.c.video_id
    first = (
        select(*videos.c[_Arrival._fields]).where(videos.c.arrived_at < limit).order_by(*order).limit(BATCH)
    )
    query = first
    while True:
        with catalog.reading() as connection:
            batch = [_Arrival(*row) for row in connection.execute(query)]
        if not batch:
            return
        yield batch
        query = first.where(tuple_(*order) > batch[-1][:2])
