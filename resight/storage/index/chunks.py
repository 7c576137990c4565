"""The inverted index: a sparse vector for each chunk, in a collection for each vocabulary."""

from collections.abc import Iterable, Sequence

from resight.storage.catalog.chunks import ChunkRecord
from resight.storage.index.backend import Point, Query, Terms
from resight.storage.index.collections import VIDEO_FIELDS, Collections
from resight.vision.local_features import vocabulary
from resight.vision.local_features.chunks import SparseVector


class ChunkIndex:
    """Threads may share this index. Every call may block, and raises StoreError."""

    def __init__(self, collections: Collections) -> None:
        self._collections = collections

    def prepare(self) -> None:
        """Edge opens a collection when it is first used."""
        self._collection()

    def add(self, chunks: Iterable[tuple[ChunkRecord, SparseVector]]) -> None:
        """Once this returns, every query sees the chunks. Adding them again changes nothing."""
        points = [
            Point(
                id=record.chunk_id,
                vector=as_terms(vector),
                payload={"video_id": record.video_id, "revision": record.revision},
            )
            for record, vector in chunks
            if len(vector.terms)
        ]
        if points:
            self._collections.upsert(self._collection(), points)

    def confirm(self, records: Sequence[ChunkRecord]) -> bool:
        """Say whether the chunks are all there, and take receipts for them. A blank one never is."""
        owners = {record.chunk_id: (record.video_id, record.revision) for record in records}
        return self._collections.confirm(self._collection(), owners)

    def best(
        self,
        query: SparseVector,
        limit: int,
        *,
        within: Sequence[str] = (),
        outside: str | None = None,
        above: float | None = None,
        idf_power: int = 1,
    ) -> list[tuple[str, float]]:
        """Return the ids and scores of the chunks that share most with a query. Some may not be current.

        They are of the videos `within`, if any is named, not of the video `outside`, and score `above` that.
        """
        if not len(query.terms):
            return []
        where = {"video_id": list(within)} if within else {}
        request = Query(
            as_terms(query), limit, where, outside, min_score=above, with_payload=False, idf_power=idf_power
        )
        [points] = self._collections.query(self._collection(), [request])
        return [(point.id, point.score) for point in points]

    def _collection(self) -> str:
        name = self._collections.name("chunks", f"vocabulary {vocabulary.VERSION}")
        self._collections.ensure(name, None, VIDEO_FIELDS)
        return name


def as_terms(vector: SparseVector) -> Terms:
    return Terms(vector.terms.tolist(), vector.weights.tolist())
