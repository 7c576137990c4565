"""The inverted index: a sparse vector for each chunk, in a collection for each vocabulary."""

from collections.abc import Iterable, Sequence

from resight.storage.catalog.chunks import ChunkRecord
from resight.storage.index import models
from resight.storage.index.collections import TERMS, VIDEO_FIELDS, Collections, equals
from resight.vision.local_features import vocabulary
from resight.vision.local_features.chunks import SparseVector


class ChunkIndex:
    """Safe to share between threads. Every call may block, and raises StoreError."""

    def __init__(self, collections: Collections) -> None:
        self._collections = collections

    def prepare(self) -> None:
        """Edge opens a collection when it is first used."""
        self._collection()

    def add(self, chunks: Iterable[tuple[ChunkRecord, SparseVector]]) -> None:
        """Once this returns, every query sees the chunks. Adding them again changes nothing."""
        points = [
            models.PointStruct(
                id=record.chunk_id,
                vector={TERMS: _sparse(vector)},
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
    ) -> list[tuple[str, float]]:
        """The ids and scores of the chunks that share most with a query, best first. Some may not be current.

        They are of the videos `within`, if any is named, not of the video `outside`, and score `above` that.
        """
        if not len(query.terms):
            return []
        named = models.FieldCondition(key="video_id", match=models.MatchAny(any=list(within)))
        videos = models.Filter(
            must=[named] if within else None,
            must_not=None if outside is None else [equals("video_id", outside)],
        )
        request = models.QueryRequest(
            query=_sparse(query),
            using=TERMS,
            filter=videos if videos.must or videos.must_not else None,
            limit=limit,
            score_threshold=above,
            with_payload=False,
        )
        [points] = self._collections.query(self._collection(), [request])
        return [(point.id, point.score) for point in points]

    def _collection(self) -> str:
        name = self._collections.name("chunks", f"vocabulary {vocabulary.VERSION}")
        self._collections.ensure(name, None, VIDEO_FIELDS)
        return name


def _sparse(vector: SparseVector) -> models.SparseVector:
    return models.SparseVector(indices=vector.terms.tolist(), values=vector.weights.tolist())
