"""The points of banks' entries. They have collections of their own, so no upload's lookup meets them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from resight.models.arrays import Array
from resight.storage.catalog.receipts import ENTRY_REVISION as ENTRY_REVISION
from resight.storage.index.backend import (
    Point,
    Query,
    Vector,
)
from resight.storage.index.chunks import as_terms
from resight.storage.index.collections import KEYWORD, Collections, point_id
from resight.vision.local_features.chunks import SparseVector

FIELDS = {"entry_id": KEYWORD}
KINDS = "bank_[a-z]+"


@dataclass(frozen=True, slots=True)
class EntryHit:
    entry_id: str
    part: int
    """This is the position of the point among its entry's points."""
    score: float


class EntryIndex:
    """Holds the points of one kind of entry and one model. Every call may block, and raises StoreError."""

    def __init__(self, collections: Collections, kind: str, model_id: str) -> None:
        self._collections, self._name = collections, collections.name(f"bank_{kind}", model_id)

    def add(self, entry_id: str, vectors: Iterable[SparseVector | Array]) -> None:
        """Once this returns, every query sees the entry. Adding it again changes nothing."""
        points = []
        for part, vector in enumerate(vectors):
            if (plain := self._prepared(vector)) is not None:
                payload = {"entry_id": entry_id, "part": part}
                points.append(Point(point_id(entry_id, part), plain, payload))
        self._collections.upsert(self._name, points)

    def best(self, vector: SparseVector | Array, limit: int, within: Sequence[str] = ()) -> list[EntryHit]:
        """Return the hits, best first. Some may be of entries that are no longer matched."""
        if (query := self._prepared(vector)) is None:
            return []
        request = Query(query, limit, {"entry_id": list(within)} if within else {})
        [points] = self._collections.query(self._name, [request])
        return [EntryHit(score=point.score, **point.payload) for point in points]

    def entries(self, vector: SparseVector | Array, limit: int) -> list[str]:
        return [hit.entry_id for hit in self.best(vector, limit)]

    def _prepared(self, vector: SparseVector | Array) -> Vector | None:
        """Make sure of the collection and convert a vector, or return None if it has no term."""
        if not isinstance(vector, SparseVector):
            self._collections.ensure(self._name, len(vector), FIELDS)
            return list(map(float, vector))
        self._collections.ensure(self._name, None, FIELDS, of_banks=True)
        return as_terms(vector) if len(vector.terms) else None


def remove_entry(collections: Collections, entry_id: str) -> None:
    collections.remove(entry_id, ENTRY_REVISION)
    for name in collections.of_videos(KINDS):
        collections.delete(name, {"entry_id": entry_id})
