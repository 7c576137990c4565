"""The points of banks' entries. They have collections of their own, so no upload's lookup meets them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from resight.models.arrays import Array
from resight.storage.catalog.receipts import ENTRY_REVISION as ENTRY_REVISION
from resight.storage.index import models
from resight.storage.index.collections import TERMS, Collections, equals, point_id
from resight.vision.local_features.chunks import SparseVector

FIELDS = {"entry_id": models.PayloadSchemaType.KEYWORD}
KINDS = "bank_[a-z]+"

Vector = SparseVector | Array


@dataclass(frozen=True, slots=True)
class EntryHit:
    entry_id: str
    part: int
    """The position of the point among its entry's."""
    score: float


class EntryIndex:
    """Of one kind of entry and one model. Every call may block, and raises StoreError."""

    def __init__(self, collections: Collections, kind: str, model_id: str) -> None:
        self._collections, self._name = collections, collections.name(f"bank_{kind}", model_id)

    def add(self, entry_id: str, vectors: Iterable[Vector]) -> None:
        """Once this returns, every query sees the entry. Adding it again changes nothing."""
        points = []
        for part, vector in enumerate(vectors):
            if (plain := self._prepared(vector)) is not None:
                named = {TERMS: plain} if isinstance(plain, models.SparseVector) else plain
                payload = {"entry_id": entry_id, "part": part}
                points.append(models.PointStruct(point_id(entry_id, part), named, payload))
        self._collections.upsert(self._name, points)

    def best(self, vector: Vector, limit: int, within: Sequence[str] = ()) -> list[EntryHit]:
        """Best first. Some may be of entries that are no longer matched."""
        if (query := self._prepared(vector)) is None:
            return []
        named = models.Filter(must=[models.FieldCondition("entry_id", models.MatchAny(list(within)))])
        using = TERMS if isinstance(query, models.SparseVector) else None
        request = models.QueryRequest(query, limit, True, using, named if within else None)
        [points] = self._collections.query(self._name, [request])
        return [EntryHit(score=point.score, **point.payload or {}) for point in points]

    def entries(self, vector: Vector, limit: int) -> list[str]:
        return [hit.entry_id for hit in self.best(vector, limit)]

    def _prepared(self, vector: Vector) -> models.SparseVector | list[float] | None:
        """None for a vector with no term."""
        if not isinstance(vector, SparseVector):
            self._collections.ensure(self._name, len(vector), FIELDS)
            return list(map(float, vector))
        self._collections.ensure(self._name, None, FIELDS, of_banks=True)
        return (
            models.SparseVector(vector.terms.tolist(), vector.weights.tolist()) if len(vector.terms) else None
        )


def remove_entry(collections: Collections, entry_id: str) -> None:
    collections.remove(entry_id, ENTRY_REVISION)
    for name in collections.of_videos(KINDS):
        collections.delete(name, models.Filter(must=[equals("entry_id", entry_id)]))
