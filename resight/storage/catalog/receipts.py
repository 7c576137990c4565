"""The writes that the index has acknowledged, by which the catalog can tell that it has lost some."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, fields

from sqlalchemy import bindparam, func, select

from resight.storage.catalog.database import IDS, Catalog, insert_new, rows_for
from resight.storage.catalog.moderation_schema import HAS_BLOBS, IS_MATCHING, entries
from resight.storage.catalog.schema import analyses, damaged_entries, index_receipts, videos
from resight.v1.moderation_pb2 import KIND_HASH, Kind

ENTRY_REVISION = -1
"""This stands for a revision where the owner of a point is an entry. No upload has it."""
NO_COLLECTION = ""
"""A receipt with this collection says that an entry was indexed, since some kinds have no points."""


@dataclass(frozen=True, slots=True)
class Receipt:
    """A row of the table `index_receipts`, whose columns the schema explains."""

    collection: str
    owner_id: str
    revision: int
    point_id: str
    points: int


@dataclass(frozen=True, slots=True)
class Expected:
    """What one collection must hold."""

    receipts: Sequence[Receipt]
    least_points: int
    """Only the points of entries are counted. It is 0 for those of videos, which are too many."""


_ROW = index_receipts.c
_RECEIPTS = select(*(_ROW[field.name] for field in fields(Receipt)))
_LATEST_OF_LAST = (
    _RECEIPTS.where(_ROW.collection > NO_COLLECTION)
    .order_by(_ROW.collection.desc(), _ROW.sequence.desc())
    .limit(bindparam("limit"))
)
_LATEST_OF_NEXT = _LATEST_OF_LAST.where(_ROW.collection < bindparam("before"))
_IN_COLLECTION = _ROW.collection == bindparam("collection")
_POINTS = select(func.sum(_ROW.points)).where(_IN_COLLECTION)
_HAS_RECEIPT = select(_ROW.sequence).where(
    _ROW.owner_id == entries.c.entry_id, _ROW.revision == ENTRY_REVISION
)
_IS_DAMAGED = select(damaged_entries).where(damaged_entries.c.entry_id == entries.c.entry_id)
_UNINDEXED = select(entries.c.entry_id, entries.c.kind).where(
    IS_MATCHING, entries.c.kind != KIND_HASH, ~_HAS_RECEIPT.exists(), ~_IS_DAMAGED.exists()
)
_UNINDEXED_WITH_JOB = _UNINDEXED.where(entries.c.due_at >= 0)
_EVERY_UNINDEXED = _UNINDEXED.where(HAS_BLOBS)


def add(catalog: Catalog, receipts: Collection[Receipt]) -> None:
    """An owner's first receipt in a collection stays."""
    if receipts:
        with catalog.writing() as connection:
            connection.execute(insert_new(connection, index_receipts), list(map(asdict, receipts)))


def forget(catalog: Catalog, **which: str | int) -> None:
    """Call it before the points go."""
    with catalog.writing() as connection:
        connection.execute(index_receipts.delete().filter_by(**which))


def forget_outdated(catalog: Catalog, collection: str, among: Expected) -> None:
    """A write that races its owner's removal leaves a receipt for points that are gone."""
    entry = select(entries.c.entry_id).where(entries.c.entry_id == _ROW.owner_id, IS_MATCHING)
    video = (
        select(videos.c.video_id)
        .join(analyses, analyses.c.video_id == videos.c.video_id)
        .where(videos.c.video_id == _ROW.owner_id, videos.c.revision == _ROW.revision)
    )
    owner_ids = [each.owner_id for each in among.receipts]
    is_outdated = ~entry.exists() if among.least_points else _ROW.owner_id.in_(owner_ids) & ~video.exists()
    with catalog.writing() as connection:
        connection.execute(index_receipts.delete().where(_ROW.collection == collection, is_outdated))


def expected(catalog: Catalog, latest: int, every_entry: bool = False) -> dict[str, Expected]:
    """Read each collection's latest receipts, which an older copy lacks, and count those of entries."""
    found = {}
    with catalog.reading() as connection:
        rows = connection.execute(_LATEST_OF_LAST, {"limit": latest}).all()
        while rows:
            name, points = rows[0].collection, 0
            if rows[0].revision == ENTRY_REVISION:
                points = connection.scalar(_POINTS, {"collection": name}) or 0
                if every_entry:
                    rows = connection.execute(_RECEIPTS.where(_IN_COLLECTION), {"collection": name}).all()
            found[name] = Expected([Receipt(*row) for row in rows if row.collection == name], points)
            rows = connection.execute(_LATEST_OF_NEXT, {"before": name, "limit": latest}).all()
    return found


def unindexed_entries(catalog: Catalog, only_with_job: bool) -> Iterator[tuple[str, Kind.ValueType]]:
    """Yield the id and kind of the entries that are being matched, are not damaged, and have no receipt."""
    with catalog.reading() as connection:
        rows = connection.execute(_UNINDEXED_WITH_JOB if only_with_job else _EVERY_UNINDEXED).all()
    return ((row.entry_id, row.kind) for row in rows)


def known_owners(catalog: Catalog, owner_ids: Collection[str]) -> set[str]:
    """Return those of some ids that are an entry's, or ever were a video's."""
    queries = (select(column).where(column.in_(IDS)) for column in (videos.c.video_id, entries.c.entry_id))
    return {row[0] for query in queries for row in rows_for(catalog, query, owner_ids)}
