"""What resight asks of a vector index, whether that is Qdrant Edge in its own process or a Qdrant server.

The types are resight's own, because qdrant-client takes half a second to import and only a server needs it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

Json = dict[str, Any]

TERMS = "terms"
"""The name under which a sparse collection stores its vectors."""
OVERSAMPLING = 1.5
"""A dense query finds this many times its limit by 8-bit vectors, and ranks those by the true vectors."""


@dataclass(frozen=True, slots=True)
class Terms:
    """A sparse vector, as plain lists."""

    indices: list[int]
    values: list[float]


Vector = list[float] | Terms


@dataclass(frozen=True, slots=True)
class Point:
    id: str
    vector: Vector
    payload: Json


@dataclass(frozen=True, slots=True)
class StoredPoint:
    """A point without its vector."""

    id: str
    payload: Json


class ScoredPoint(NamedTuple):
    """A search carries thousands between processes, and a tuple is pickled faster than a dataclass."""

    id: str
    score: float
    payload: Json
    """The payload is empty unless the query asked for it."""


Conditions = Mapping[str, str | int | list[str]]
"""The value that each field of a payload must have. A list admits any of its values."""


@dataclass(frozen=True, slots=True)
class Query:
    vector: Vector
    limit: int
    where: Conditions = field(default_factory=dict)
    except_video: str | None = None
    min_score: float | None = None
    with_payload: bool = True
    idf_power: int = 1
    """A sparse query's terms are weighed by this power of their rarity. Zero gives the plain dot product."""
    exact: bool = False
    """A dense query then scores every point, and so misses none."""


class IndexBackend(Protocol):
    """Every call blocks, is safe to repeat, and raises VectorIndexError if the index is at fault.

    A write is durable, and visible to every query, once it returns.
    """

    def names(self) -> list[str]: ...

    def exists(self, name: str) -> bool: ...

    def create(self, name: str, config: Json) -> None:
        """Make a collection unless it is there. The `config` is in Qdrant's JSON, which Edge stores."""

    def drop(self, name: str) -> None: ...

    def index_field(self, name: str, field: str, schema: Json) -> None:
        """Index a field of the payloads, so that queries may filter by it."""

    def upsert(self, name: str, points: Sequence[Point]) -> None:
        """Add or replace points. Raises MissingCollectionError."""

    def delete(self, name: str, where: Conditions) -> None: ...

    def query(self, name: str, queries: Sequence[Query], ef_search: int) -> list[list[ScoredPoint]]:
        """Answer each query, best hit first. Raises MissingCollectionError.

        A sparse query's terms are weighed by their inverse document frequency in the whole collection.
        """

    def vectors(self, name: str, ids: Sequence[str]) -> dict[str, Vector]:
        """Read the vectors of those points that are there."""

    def present(self, name: str, ids: Sequence[str]) -> list[str]:
        """Say which of the points are there. A missing collection holds none."""

    def count(self, name: str) -> int:
        """Count the points exactly. A missing collection holds none."""

    def scroll(self, name: str, limit: int, start: str | None) -> list[StoredPoint]:
        """List points in order of id, from `start` on."""

    def compact(self, name: str) -> None:
        """Begin to rewrite whatever may hold the bytes of a removed point."""

    def is_indexing(self) -> bool:
        """Say whether there is indexing or compaction that a caller can wait for."""

    def close(self) -> None: ...
