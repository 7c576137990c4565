"""What a person may do to entries. Each act returns the ids of those that were not so already."""

from collections.abc import Collection, Sequence
from typing import Literal

from sqlalchemy import ColumnElement, Connection, select

from resight.moderation.banks import jobs
from resight.storage.catalog import audit
from resight.storage.catalog.batches import AT_ONCE
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.moderation_schema import IS_MATCHING, entries
from resight.v1.moderation_pb2 import (
    ENTRY_STATE_DISABLED,
    ENTRY_STATE_ENABLED,
    ENTRY_STATE_HELD,
    ENTRY_STATE_REMOVED,
    EntryState,
)

Change = Literal["enable", "disable", "confirm", "remove"]


def make(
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
    act = {"enable": enable, "disable": _disable, "confirm": confirm, "remove": _remove}[change]
    in_state = entries.c.state.in_(states) if states else entries.c.state != ENTRY_STATE_REMOVED
    named, fitting = sorted(entry_ids or ()), (entries.c.bank == bank) & in_state
    batches = [
        fitting & entries.c.entry_id.in_(named[start : start + AT_ONCE])
        for start in range(0, len(named), AT_ONCE)
    ]
    with catalog.writing() as connection:
        locked = {entry_id for batch in batches for entry_id in jobs.lock_entries(connection, batch)}
        if states and (unfit := [entry_id for entry_id in named if entry_id not in locked]):
            return [], unfit
        groups = [fitting] if entry_ids is None else batches
        changed = [entry_id for which in groups for entry_id in act(connection, which)]
        audit_entries(connection, actor, f"entry.{change}", changed, **{"note": note} if note else {})
        return changed, []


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


def enable(connection: Connection, which: ColumnElement[bool]) -> list[str]:
    disabled = which & (entries.c.state == ENTRY_STATE_DISABLED)
    return jobs.schedule(connection, disabled, state=ENTRY_STATE_ENABLED, must_look_back=True)


def confirm(connection: Connection, which: ColumnElement[bool]) -> list[str]:
    unconfirmed = which & IS_MATCHING & ~entries.c.confirmed
    confirmed = jobs.lock_entries(connection, unconfirmed)
    connection.execute(entries.update().where(unconfirmed).values(confirmed=True))
    jobs.schedule(connection, which & (entries.c.state == ENTRY_STATE_HELD), state=ENTRY_STATE_ENABLED)
    return confirmed


def _disable(connection: Connection, which: ColumnElement[bool]) -> list[str]:
    return jobs.schedule(connection, which & IS_MATCHING, state=ENTRY_STATE_DISABLED, must_look_back=False)


def _remove(connection: Connection, which: ColumnElement[bool]) -> list[str]:
    return jobs.schedule(connection, which, state=ENTRY_STATE_REMOVED, must_look_back=False)
