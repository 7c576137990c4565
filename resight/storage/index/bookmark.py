"""How far a rebuild has come. It is kept in the index, so that it is lost whenever the index is."""

from dataclasses import asdict, dataclass

from resight.storage.index import models
from resight.storage.index.collections import Collections, point_id

_KIND = "bookmark"


@dataclass(frozen=True, slots=True)
class Bookmark:
    step: str
    position: str
    """Where that step goes on, in its own terms."""


def read(collections: Collections) -> Bookmark | None:
    name = collections.name(_KIND)
    points = collections.scroll(name)[0] if collections.count(name) else []
    return Bookmark(**points[0].payload or {}) if points else None


def write(collections: Collections, bookmark: Bookmark) -> None:
    name = collections.name(_KIND)
    collections.ensure(name, size=1, fields={})
    collections.upsert(name, [models.PointStruct(id=point_id(), vector=[1.0], payload=asdict(bookmark))])


def clear(collections: Collections) -> None:
    collections.drop(collections.name(_KIND))
