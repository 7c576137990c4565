"""The vectors of whole keyframes, which descriptions in words are compared with."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import exists, select

from resight.models.arrays import Array
from resight.storage.catalog import Catalog, receipts
from resight.storage.catalog.schema import analyses, damaged_videos, index_receipts, videos
from resight.storage.index.backend import Point, Query, Vector
from resight.storage.index.collections import VIDEO_FIELDS, Collections, point_id

KIND = "frames"


@dataclass(frozen=True, slots=True)
class FrameHit:
    video_id: str
    revision: int
    times_s: Sequence[float]
    """These are the start of the seconds that the keyframe stands for, its own time, and their end."""
    cosine: float


class FrameIndex:
    """Threads may share this index. Every call may block, and raises StoreError."""

    def __init__(self, collections: Collections, catalog: Catalog, model_id: str) -> None:
        self._collections, self._catalog = collections, catalog
        self._name = collections.name(KIND, model_id)

    def add(self, video_id: str, revision: int, times_s: Array, vectors: Array) -> None:
        """Once this returns, every query sees the keyframes. Adding them again changes nothing."""
        self._collections.ensure(self._name, vectors.shape[1], VIDEO_FIELDS)
        owner = {"video_id": video_id, "revision": revision}
        points = [
            Point(
                point_id(video_id, revision, KIND, number), vector.tolist(), owner | {"times_s": own.tolist()}
            )
            for number, (own, vector) in enumerate(zip(times_s, vectors, strict=True))
        ]
        self._collections.upsert(self._name, points)

    def remove(self, video_id: str, revision: int) -> None:
        receipts.forget(self._catalog, collection=self._name, owner_id=video_id, revision=revision)
        self._collections.delete(self._name, {"video_id": video_id, "revision": revision})

    def nearest(
        self,
        direction: Array,
        limit: int,
        within: Sequence[str] = (),
        min_cosine: float | None = None,
        exact: bool = False,
    ) -> list[FrameHit]:
        """Return the hits, best first. Some may be of revisions that are no longer current."""
        self._collections.ensure(self._name, len(direction), VIDEO_FIELDS)
        where = {"video_id": list(within)} if within else {}
        query = Query(direction.tolist(), limit, where, min_score=min_cosine, exact=exact)
        [points] = self._collections.query(self._name, [query])
        return [FrameHit(cosine=point.score, **point.payload) for point in points]

    def sample(self, count: int) -> list[Vector]:
        """Read the vectors of some keyframes. Their ids are hashes, so the first are as good as random."""
        points = (
            self._collections.scroll(self._name)[0][:count] if self._collections.count(self._name) else []
        )
        return (
            list(self._collections.vectors(self._name, [each.id for each in points]).values())
            if points
            else []
        )

    def missing_videos(self) -> list[str]:
        """List the undamaged videos whose keyframes the index has not acknowledged, newest first."""
        receipt = index_receipts.c
        is_indexed = exists().where(
            receipt.owner_id == videos.c.video_id,
            receipt.revision == videos.c.revision,
            receipt.collection == self._name,
        )
        is_analysed = exists().where(analyses.c.video_id == videos.c.video_id)
        is_damaged = exists().where(damaged_videos.c.video_id == videos.c.video_id)
        query = select(videos.c.video_id).where(~is_indexed, is_analysed, ~is_damaged)
        with self._catalog.reading() as connection:
            return list(connection.scalars(query.order_by(videos.c.revision.desc())))
