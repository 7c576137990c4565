"""Does the jobs of hashes in bulk, since a million jobs of one entry each would take days."""

import threading
import time
from collections.abc import Collection
from contextlib import suppress
from functools import partial

from sqlalchemy import select

from resight.damage.blobs import despite_damage
from resight.errors import StoreError
from resight.moderation.banks import entries as entry_records
from resight.moderation.banks.jobs import lock_entries
from resight.moderation.hash_lists import batches
from resight.moderation.screening import Screening
from resight.storage.catalog.database import AT_ONCE, Catalog
from resight.storage.catalog.moderation_schema import entries, evidence
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import KIND_HASH

BATCHES_AT_ONCE = 400
"""So many batches share one pass over the stored videos. They take about 500 MB."""
RENEWALS = 5

_HAS_MATCHES = select(evidence.c.entry_id).where(evidence.c.entry_id == entries.c.entry_id).exists()
_IS_HASH = entries.c.kind + 0 == KIND_HASH
"""The sum keeps SQLite off the index by kind, which would lead it through every hash."""


class _StoppingError(Exception):
    """Ends a look back when the process is stopping."""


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


def sweep(catalog: Catalog) -> bool:
    """Leave the looking back of some changed hashes to their batches, and finish those with no match.

    The others keep a job of their own, which judges their videos again. Return False if there was none to do.
    """
    is_due = _IS_HASH & (entries.c.due_at <= time.time()) & (entries.c.must_look_back | ~_HAS_MATCHES)
    with catalog.reading() as connection:
        found = connection.scalars(select(entries.c.entry_id).where(is_due).limit(AT_ONCE)).all()
    if not found:
        return False
    with catalog.writing() as connection:
        these = entries.c.entry_id.in_(lock_entries(connection, entries.c.entry_id.in_(found)))
        enabled = connection.scalars(select(entries.c.entry_id).where(these, entries.c.must_look_back)).all()
        unmatched = connection.scalars(select(entries.c.entry_id).where(these, ~_HAS_MATCHES)).all()
        batches.look_back_again(connection, enabled)
        entry_records.erase_rows(connection, unmatched)
        connection.execute(
            entries.update().where(entries.c.entry_id.in_(enabled)).values(must_look_back=False)
        )
        connection.execute(entries.update().where(these, ~_HAS_MATCHES).values(due_at=None))
    return True


def look_back(stores: Stores, screening: Screening, lease_s: float, stopping: threading.Event) -> bool:
    """Check the stored videos against the batches that wait for it. Return False if none was free."""
    catalog = stores.catalog
    if not (jobs := batches.take(catalog, lease_s, BATCHES_AT_ONCE)):
        return False
    from resight.moderation.signals.listed_hashes import HashIndex, among_stored

    renewed_at = time.monotonic()

    def renewing(_share: float) -> None:
        nonlocal renewed_at
        if stopping.is_set():
            raise _StoppingError
        if time.monotonic() - renewed_at > lease_s / RENEWALS:
            batches.set_lease(catalog, jobs, lease_s)
            renewed_at = time.monotonic()

    def record(index: HashIndex) -> None:
        for video, found in among_stored(index, stores, set(), renewing):
            screening.record(video.video_id, video.revision, found)

    try:
        despite_damage(stores, partial(record, HashIndex(batches.read(catalog, jobs))))
    except BaseException as error:
        with suppress(StoreError):  # then the lease runs out instead
            batches.set_lease(catalog, jobs, 0)
        if not isinstance(error, _StoppingError):
            raise
        return False
    batches.set_lease(catalog, jobs, 0, done=True)
    return True
