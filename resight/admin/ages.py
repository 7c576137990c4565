"""Videos by the time of their arrival. A deleted one has none, so the index holds only those that remain."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select, tuple_

from resight.storage.catalog.database import Catalog
from resight.storage.catalog.schema import videos
from resight.v1.video_pb2 import Status

BATCH = 200


class Aged(NamedTuple):
    arrived_at: datetime
    video_id: str
    newest_revision: int
    status: Status.ValueType


def arrived_before(catalog: Catalog, limit: datetime) -> Iterator[list[Aged]]:
    """Oldest first, a batch at a time."""
    order = videos.c.arrived_at, videos.c.video_id
    first = select(*videos.c[Aged._fields]).where(videos.c.arrived_at < limit).order_by(*order).limit(BATCH)
    query = first
    while True:
        with catalog.reading() as connection:
            batch = [Aged(*row) for row in connection.execute(query)]
        if not batch:
            return
        yield batch
        query = first.where(tuple_(*order) > batch[-1][:2])
