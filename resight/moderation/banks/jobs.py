"""Changes entries, and keeps the job that each change leaves: to look back, or to judge videos again.

The change and its job are one transaction, so no change is left half done. A process leases a job, and
another takes it up if the lease runs out.
"""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, func, select

from resight.moderation.texts import Change
from resight.storage.catalog import audit
from resight.storage.catalog.database import AT_ONCE, IDS, Catalog, rows_for
from resight.storage.catalog.moderation_schema import HAS_BLOBS, IS_KEPT, IS_MATCHING, entries
from resight.v1.moderation_pb2 import (
    ENTRY_STATE_DISABLED,
    ENTRY_STATE_ENABLED,
    ENTRY_STATE_HELD,
    ENTRY_STATE_REMOVED,
    KIND_DESCRIPTION,
    EntryState,
    Kind,
)

_UNFINISHED = select(entries.c.entry_id, entries.c.progress).where(entries.c.due_at.is_not(None))
_UNFINISHED_AMONG = _UNFINISHED.where(entries.c.entry_id.in_(IDS))
_AT_ONCE = 0.0
"""A job that is due at this time precedes every look back, so undoing a mistake waits for no bulk import."""


@dataclass(frozen=True, slots=True)
class EntryJob:
    entry_id: str
    kind: Kind.ValueType
    state: EntryState.ValueType
    changes: int
    must_look_back: bool


def change_entries(
    catalog: Catalog,
    actor: str,
    change: Change,
    bank: str,
    entry_ids: Collection[str] | None,
    states: Collection[EntryState.ValueType] = (),
    note: str = "",
) -> tuple[list[str], list[str]]:
    """Change some entries of a bank, or all those in `states`. With no states, any will do.

    Return the ids that were changed, and those of the named that are in another state. If there is one of
    the latter, nothing is changed.
    """
    act = {"enable": enable_entries, "disable": _disable, "confirm": confirm_entries, "remove": _remove}[
        change
    ]
    in_state = entries.c.state.in_(states) if states else IS_KEPT
    named, fitting = sorted(entry_ids or ()), (entries.c.bank == bank) & in_state
    batches = [
        fitting & entries.c.entry_id.in_(named[start : start + AT_ONCE])
        for start in range(0, len(named), AT_ONCE)
    ]
    with catalog.writing() as connection:
        locked = {entry_id for batch in batches for entry_id in lock_entries(connection, batch)}
        if states and (unfit := [entry_id for entry_id in named if entry_id not in locked]):
            return [], unfit
        groups = [fitting] if entry_ids is None else batches
        changed = [entry_id for which in groups for entry_id in act(connection, which)]
        noted, one_by_one = {"note": note} if note else {}, changed
        if entry_ids is None:  # a bank's hashes, which may be millions, share one record
            others = set(connection.scalars(select(entries.c.entry_id).where(HAS_BLOBS)))
            one_by_one = [entry_id for entry_id in changed if entry_id in others]
        if hashes := len(changed) - len(one_by_one):
            audit.add(connection, actor, f"list.{change}", bank, hashes=str(hashes), **noted)
        audit_entries(connection, actor, f"entry.{change}", one_by_one, **noted)
        return changed, []


def enable_entries(connection: Connection, which: ColumnElement[bool]) -> list[str]:
    disabled = which & (entries.c.state == ENTRY_STATE_DISABLED)
    return schedule(connection, disabled, state=ENTRY_STATE_ENABLED, must_look_back=True)


def confirm_entries(connection: Connection, which: ColumnElement[bool]) -> list[str]:
    unconfirmed = which & IS_MATCHING & ~entries.c.confirmed
    confirmed = lock_entries(connection, unconfirmed)
    connection.execute(entries.update().where(unconfirmed).values(confirmed=True))
    schedule(connection, which & (entries.c.state == ENTRY_STATE_HELD), state=ENTRY_STATE_ENABLED)
    return confirmed


def audit_entries(
    connection: Connection, actor: str, act: str, entry_ids: Sequence[str], **details: str
) -> None:
    """Record an act on each of some entries, with the names by which people know it."""
    described = select(entries.c.entry_id, entries.c.bank, entries.c.name, entries.c.external_id)
    for start in range(0, len(entry_ids), AT_ONCE):
        batch = described.where(entries.c.entry_id.in_(entry_ids[start : start + AT_ONCE]))
        for entry_id, bank, name, external_id in connection.execute(batch).all():
            audit.add(
                connection, actor, act, entry_id, bank=bank, name=name, external_id=external_id, **details
            )


def lock_entries(connection: Connection, which: ColumnElement[bool]) -> list[str]:
    """Lock some entries. Taking them in order of id, and after any videos, prevents deadlock."""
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


def take(catalog: Catalog, lease_s: float, only: str | None = None) -> EntryJob | None:
    now, job = time.time(), entries.c
    free = select(job.entry_id, job.kind, job.state, job.changes, job.must_look_back).where(job.due_at <= now)
    free = (free if only is None else free.where(job.entry_id == only)).order_by(job.due_at).limit(1)
    with catalog.reading() as connection:  # most calls find none, and need no write lock
        if connection.execute(free).first() is None:
            return None
    with catalog.writing() as connection:
        if (row := connection.execute(free.with_for_update(skip_locked=True)).first()) is None:
            return None
        connection.execute(entries.update().where(job.entry_id == row.entry_id).values(due_at=now + lease_s))
        return EntryJob(*row)


def renew(catalog: Catalog, job: EntryJob, lease_s: float, progress: float) -> bool:
    """Return False if the entry has changed again, which outdates the job."""
    with catalog.writing() as connection:
        renewal = (
            entries.update().where(_unchanged(job)).values(due_at=time.time() + lease_s, progress=progress)
        )
        return connection.execute(renewal).rowcount > 0


def give_back(catalog: Catalog, job: EntryJob) -> None:
    """Put a job behind those that wait, so that one which keeps failing holds up no other.

    But an entry that was disabled or removed meanwhile has a new job, which goes first.
    """
    is_urgent = (entries.c.changes != job.changes) & ~entries.c.must_look_back
    this = entries.update().where(entries.c.entry_id == job.entry_id)
    with catalog.writing() as connection:
        connection.execute(this.values(due_at=case((is_urgent, _AT_ONCE), else_=time.time())))


def finish(catalog: Catalog, job: EntryJob) -> None:
    with catalog.writing() as connection:
        done = entries.update().where(_unchanged(job)).values(due_at=None, must_look_back=False)
        finished = connection.execute(done).rowcount > 0
    if not finished:
        give_back(catalog, job)


def unfinished(catalog: Catalog, among: Collection[str] | None = None) -> dict[str, float]:
    """Return the progress of each entry that has a job."""
    if among is not None:
        return {row.entry_id: row.progress for row in rows_for(catalog, _UNFINISHED_AMONG, among)}
    with catalog.reading() as connection:
        return {row.entry_id: row.progress for row in connection.execute(_UNFINISHED)}


def unfinished_in(catalog: Catalog, bank: str) -> list[str]:
    """List the entries of a bank that have a job. The bank itself may have been removed."""
    with catalog.reading() as connection:
        return list(connection.scalars(_UNFINISHED.where(entries.c.bank == bank)))


def unlearnt(catalog: Catalog) -> list[str]:
    """List the descriptions that have a job other than a look back."""
    query = _UNFINISHED.where(entries.c.kind == KIND_DESCRIPTION, ~entries.c.must_look_back)
    with catalog.reading() as connection:
        return list(connection.scalars(query))


def count(catalog: Catalog) -> int:
    with catalog.reading() as connection:
        return connection.execute(select(func.count()).where(entries.c.due_at.is_not(None))).scalar_one()


def _unchanged(job: EntryJob) -> ColumnElement[bool]:
    return (entries.c.entry_id == job.entry_id) & (entries.c.changes == job.changes)


def _disable(connection: Connection, which: ColumnElement[bool]) -> list[str]:
    return schedule(connection, which & IS_MATCHING, state=ENTRY_STATE_DISABLED, must_look_back=False)


def _remove(connection: Connection, which: ColumnElement[bool]) -> list[str]:
    return schedule(connection, which, state=ENTRY_STATE_REMOVED, must_look_back=False)
