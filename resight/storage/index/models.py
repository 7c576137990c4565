"""Qdrant's requests and answers, under qdrant-client's names, as far as the index uses them.

qdrant-client takes half a second to import, so only an installation that has a server loads it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

Json = dict[str, Any]


class PayloadSchemaType(StrEnum):
    KEYWORD = auto()
    INTEGER = auto()
    BOOL = auto()


@dataclass(frozen=True)
class SparseVector:
    indices: list[int]
    values: list[float]


@dataclass(frozen=True)
class PointStruct:
    id: str
    vector: list[float] | Mapping[str, SparseVector]
    payload: Json


@dataclass(frozen=True)
class MatchValue:
    value: str | int


@dataclass(frozen=True)
class MatchAny:
    any: list[str]


@dataclass(frozen=True)
class FieldCondition:
    key: str
    match: MatchValue | MatchAny


@dataclass(frozen=True)
class Filter:
    must: Sequence[FieldCondition] | None = None
    must_not: Sequence[FieldCondition] | None = None


@dataclass(frozen=True)
class QueryRequest:
    query: list[float] | SparseVector
    limit: int
    with_payload: bool
    using: str | None = None
    filter: Filter | None = None
    score_threshold: float | None = None


@dataclass(frozen=True, slots=True)
class Record:
    id: str
    payload: Json | None = None
    vector: list[float] | None = None


@dataclass(frozen=True, slots=True)
class ScoredPoint:
    id: str
    score: float
    payload: Json | None = None


def as_json(request: Any) -> Any:
    """A request as Qdrant's REST API spells it."""
    if isinstance(request, str | int | float):
        return request
    if isinstance(request, Sequence):
        is_plain = not request or isinstance(request[0], str | int | float)
        return request if is_plain else [as_json(each) for each in request]
    fields = request if isinstance(request, Mapping) else vars(request)
    return {name: as_json(value) for name, value in fields.items() if value is not None}
