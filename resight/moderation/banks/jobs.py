"""The work that a changed entry leaves: looking back, or judging again the videos that it matched.

The change and its job are one transaction, so no change is left half done. A process leases a job, and
another takes it up if the lease runs out.
"""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, func, select

from resight.storage.catalog.batches import IDS, rows_for
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.moderation_schema import entries
from resight.v1.moderation_pb2 import EntryState, Kind

_UNFINISHED = select(entries.c.entry_id, entries.c.progress).where(entries.c.due_at.is_not(None))
_UNFINISHED_AMONG = _UNFINISHED.where(entries.c.entry_id.in_(IDS))
_AT_ONCE = 0.0
"""As a time due, it goes before every look back: undoing a mistake must not wait behind a bulk import."""


@dataclass(frozen=True, slots=True)
class Job:
    entry_id: str
    kind: Kind.ValueType
    state: EntryState.ValueType
    changes: int
    must_look_back: bool


def lock_entries(connection: Connection, which: ColumnElement[bool]) -> list[str]:
    """Taking them in order of id, and after any videos, prevents deadlock."""
    query = select(entries.c.entry_id).where(which).order_by(entries.c.entry_id)
    return list(connection.scalars(query.with_for_update()))


def schedule(connection: Connection, which: ColumnElement[bool], **values: Any) -> list[str]:
    """Change some entries, give each a job, and return their ids. A lease that is running stays."""
    now = time.time()
    changed = lock_entries(connection, which)
    due_at = now if values.get("must_look_back") else _AT_ONCE
    connection.execute(
        entries.update()
        .where(which)
        .values(
            changes=entries.c.changes + 1,
            progress=0,
            due_at=case((entries.c.due_at > now, entries.c.due_at), else_=due_at),
            **values,
        )
    )
    return changed


def take(catalog: Catalog, lease_s: float, only: str | None = None) -> Job | None:
    now, job = time.time(), entries.c
    free = select(job.entry_id, job.kind, job.state, job.changes, job.must_look_back).where(job.due_at <= now)
    free = (free if only is None else free.where(job.entry_id == only)).order_by(job.due_at).limit(1)
    with catalog.reading() as connection:  # most calls find none, and need no turn at writing
        if connection.execute(free).first() is None:
            return None
    with catalog.writing() as connection:
        if (row := connection.execute(free.with_for_update(skip_locked=True)).first()) is None:
            return None
        connection.execute(entries.update().where(job.entry_id == row.entry_id).values(due_at=now + lease_s))
        return Job(*row)


def renew(catalog: Catalog, job: Job, lease_s: float, progress: float) -> bool:
    """Return False if the entry has changed again, which outdates the job."""
    with catalog.writing() as connection:
        renewal = (
            entries.update().where(_unchanged(job)).values(due_at=time.time() + lease_s, progress=progress)
        )
        return connection.execute(renewal).rowcount > 0


def give_back(catalog: Catalog, job: Job) -> None:
    """Behind the jobs that wait, so that one which keeps failing holds up no other.

    But an entry that was disabled or removed meanwhile has a new job, which goes first.
    """
    is_urgent = (entries.c.changes != job.changes) & ~entries.c.must_look_back
    this = entries.update().where(entries.c.entry_id == job.entry_id)
    with catalog.writing() as connection:
        connection.execute(this.values(due_at=case((is_urgent, _AT_ONCE), else_=time.time())))


def finish(catalog: Catalog, job: Job) -> None:
    with catalog.writing() as connection:
        done = entries.update().where(_unchanged(job)).values(due_at=None, must_look_back=False)
        finished = connection.execute(done).rowcount > 0
    if not finished:
        give_back(catalog, job)


def unfinished(catalog: Catalog, among: Collection[str] | None = None) -> dict[str, float]:
    """Each entry's progress."""
    if among is not None:
        return {row.entry_id: row.progress for row in rows_for(catalog, _UNFINISHED_AMONG, among)}
    with catalog.reading() as connection:
        return {row.entry_id: row.progress for row in connection.execute(_UNFINISHED)}


def count(catalog: Catalog) -> int:
    with catalog.reading() as connection:
        return connection.execute(select(func.count()).where(entries.c.due_at.is_not(None))).scalar_one()


def _unchanged(job: Job) -> ColumnElement[bool]:
    return (entries.c.entry_id == job.entry_id) & (entries.c.changes == job.changes)
