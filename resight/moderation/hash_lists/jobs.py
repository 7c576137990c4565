"""Does the jobs of hashes in bulk, since a million jobs of one entry each would take days."""

import threading
import time
from collections.abc import Collection
from functools import partial

from sqlalchemy import select

from resight.damage.blobs import despite_damage
from resight.moderation.banks import entries as entry_records
from resight.moderation.banks.jobs import lock_entries
from resight.moderation.banks.leases import Lease
from resight.moderation.hash_lists import batches
from resight.moderation.screening import Screening
from resight.moderation.signals import Tick
from resight.storage.catalog.database import AT_ONCE, Catalog
from resight.storage.catalog.moderation_schema import HAS_MATCHES, entries
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import KIND_HASH

BATCHES_AT_ONCE = 400
"""So many batches share one pass over the stored videos. They take about 500 MB."""

_IS_HASH = entries.c.kind + 0 == KIND_HASH
"""The sum keeps SQLite off the index by kind, which would lead it through every hash."""


def unfinished(catalog: Catalog) -> list[str]:
    """List the hashes that have a job of their own."""
    with catalog.reading() as connection:
        return list(connection.scalars(select(entries.c.entry_id).where(_IS_HASH, entries.c.due_at >= 0)))


def has_hashes(catalog: Catalog, entry_ids: Collection[str]) -> bool:
    listed = list(entry_ids)
    with catalog.reading() as connection:
        return any(
            connection.scalar(select(entries.c.entry_id).where(_IS_HASH, among).limit(1))
            for start in range(0, len(listed), AT_ONCE)
            for among in [entries.c.entry_id.in_(listed[start : start + AT_ONCE])]
        )


def bank_has_hashes(catalog: Catalog, bank: str) -> bool:
    with catalog.reading() as connection:
        return bool(
            connection.scalar(select(entries.c.entry_id).where(_IS_HASH, entries.c.bank == bank).limit(1))
        )


def sweep(catalog: Catalog) -> bool:
    """Leave the looking back of some changed hashes to their batches, and finish those with no match.

    The others keep a job of their own, which judges their videos again. Return False if there was none to do.
    """
    is_due = _IS_HASH & (entries.c.due_at <= time.time()) & (entries.c.must_look_back | ~HAS_MATCHES)
    with catalog.reading() as connection:
        found = connection.scalars(select(entries.c.entry_id).where(is_due).limit(AT_ONCE)).all()
    if not found:
        return False
    with catalog.writing() as connection:
        these = entries.c.entry_id.in_(lock_entries(connection, entries.c.entry_id.in_(found)))
        enabled = connection.scalars(select(entries.c.entry_id).where(these, entries.c.must_look_back)).all()
        unmatched = connection.scalars(select(entries.c.entry_id).where(these, ~HAS_MATCHES)).all()
        batches.look_back_again(connection, enabled)
        entry_records.erase_rows(connection, unmatched)
        connection.execute(
            entries.update().where(entries.c.entry_id.in_(enabled)).values(must_look_back=False)
        )
        connection.execute(entries.update().where(these, ~HAS_MATCHES).values(due_at=None))
    return True


def look_back(stores: Stores, screening: Screening, lease_s: float, stopping: threading.Event) -> bool:
    """Check the stored videos against the batches that wait for it. Return False if none was free."""
    catalog = stores.catalog
    if not (jobs := batches.take(catalog, lease_s, BATCHES_AT_ONCE)):
        return False
    from resight.moderation.signals.listed_hashes import HashIndex, among_stored

    def renew(_share: float) -> bool:
        batches.set_lease(catalog, jobs, lease_s)
        return True  # a batch that has changed keeps its job when this one ends

    def record(index: HashIndex, tick: Tick) -> None:
        for video, found in among_stored(index, stores, set(), tick):
            screening.record(video.video_id, video.revision, found)

    def work(tick: Tick) -> None:
        despite_damage(stores, partial(record, HashIndex(batches.read(catalog, jobs)), tick))

    end = partial(batches.set_lease, catalog, jobs, 0)
    return Lease(lease_s, renew, give_back=end, finish=partial(end, done=True)).run(work, stopping)
