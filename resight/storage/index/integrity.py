"""Compares the index with what the catalog knows of it: whose it is, and what it has acknowledged."""

import logging
from dataclasses import asdict, dataclass

from resight.errors import VectorIndexError
from resight.settings import Settings
from resight.storage.catalog import Catalog, index_state, receipts
from resight.storage.catalog.receipts import Expected
from resight.storage.index.backend import Point
from resight.storage.index.collections import Collections, owner_of, point_id

logger = logging.getLogger(__name__)

LATEST = 32
"""A check looks for so many receipts in each collection. Fewer can be written between two checks."""
_LABEL = "of_catalog"
"""An empty collection of this kind says, by its name, which catalog the index belongs to."""

_BOOKMARK = "bookmark"


def claim(collections: Collections, catalog: Catalog, settings: Settings) -> None:
    """Make sure that the index is this catalog's, before anything is written to it or removed.

    Another catalog's index is emptied if both lie in the data folder, and otherwise refused.
    """
    if _labels(collections) == [label := _label(collections, catalog)]:
        return
    if is_foreign(collections, catalog):
        if settings.index or settings.catalog:
            raise VectorIndexError(f"index: {foreign_advice(settings)}")
        logger.warning("The index belongs to another catalog, and is made anew.")
        clear_bookmark(collections)
        for name in _own_collections(collections):
            collections.discard(name)
    collections.create(label, size=1)


def is_foreign(collections: Collections, catalog: Catalog) -> bool:
    """An index that names no catalog is judged by whether this one knows the owners of its points."""
    if labels := _labels(collections):
        return labels != [_label(collections, catalog)]
    pages = (collections.scroll(name)[0] for name in _own_collections(collections) if collections.count(name))
    owners = {owner[0] for page in pages for point in page if (owner := owner_of(point.payload))}
    return 2 * len(receipts.known_owners(catalog, owners)) < len(owners)


def foreign_advice(settings: Settings) -> str:
    remedy = (
        "give this one a stores.qdrant_prefix of its own" if settings.index else "use another data folder"
    )
    return f"it belongs to another catalog, and is left alone: correct the setting catalog, or {remedy}"


def loss(collections: Collections, catalog: Catalog, every_entry: bool = False, kind: str = "") -> str:
    """Say what the index, or one kind of collection, has lost. Its cost does not grow with the videos."""

    def read() -> dict[str, Expected]:
        every = receipts.expected(catalog, LATEST, every_entry)
        return {
            name: own for name, own in every.items() if not kind or name.startswith(collections.name(kind))
        }

    expected = read()
    while lost := _shortfall(collections, expected):
        # Receipts go before their points, so a removal in between shows in the next reading.
        name, what = lost
        receipts.forget_outdated(catalog, name, earlier := expected[name])
        if (expected := read()).get(name) == earlier:
            return what
    return ""


def _shortfall(collections: Collections, expected: dict[str, Expected]) -> tuple[str, str] | None:
    """Name the first collection that lacks something, and say what it lacks."""
    for name, own in expected.items():
        present = collections.present(name, [each.point_id for each in own.receipts])
        if lacking := [each for each in own.receipts if each.point_id not in present]:
            kind = "entry" if lacking[0].revision == receipts.ENTRY_REVISION else "video"
            return name, f"{name} lacks the {kind} {lacking[0].owner_id}"
        if own.least_points and (count := collections.count(name)) < own.least_points:
            return name, f"{name} holds {count:,} of its entries' {own.least_points:,} points"
    return None


def _label(collections: Collections, catalog: Catalog) -> str:
    return collections.name(_LABEL, index_state.read(catalog).catalog_id)


def _labels(collections: Collections) -> list[str]:
    return collections.of_videos(_LABEL)


def _own_collections(collections: Collections) -> list[str]:
    return collections.of_videos("[a-z_]+")


@dataclass(frozen=True, slots=True)
class Bookmark:
    """Says how far a rebuild has come. The index holds it, so that it is lost whenever the index is."""

    step: str
    position: str
    """The step goes on from this position, which it writes in its own terms."""


def read_bookmark(collections: Collections) -> Bookmark | None:
    name = collections.name(_BOOKMARK)
    points = collections.scroll(name)[0] if collections.count(name) else []
    return Bookmark(**points[0].payload) if points else None


def write_bookmark(collections: Collections, bookmark: Bookmark) -> None:
    name = collections.name(_BOOKMARK)
    collections.ensure(name, size=1, fields={})
    collections.upsert(name, [Point(id=point_id(), vector=[1.0], payload=asdict(bookmark))])


def clear_bookmark(collections: Collections) -> None:
    collections.drop(collections.name(_BOOKMARK))
