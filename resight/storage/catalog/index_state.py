"""Which index belongs to the catalog, and how far its repair has come."""

import secrets
import time
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.moderation_schema import entries
from resight.storage.catalog.schema import analyses, index_receipts, index_state


class Phase(IntEnum):
    """A repair goes through these phases in order."""

    UNCLAIMED = 0
    """The catalog is older than its receipts, so it does not know what the index holds."""
    CLEARING = 1
    """The entries' collections are dropped, since no verdict may rest on what is left of them."""
    ENTRIES = 2
    VIDEOS = 3
    WHOLE = 4


@dataclass(frozen=True, slots=True)
class IndexState:
    """The one row of the table `index_state`, whose columns the schema explains."""

    catalog_id: str
    generation: int
    phase: Phase
    position: str


_STATE = select(*(index_state.c[field.name] for field in fields(IndexState)))


def read(catalog: Catalog) -> IndexState:
    with catalog.reading() as connection:
        row = connection.execute(_STATE).first()
    if row is None:
        with catalog.writing() as connection:
            _create(connection)
            row = connection.execute(_STATE).one()
    return IndexState(row.catalog_id, row.generation, Phase(row.phase), row.position)


def begin_repair(catalog: Catalog, seen: IndexState) -> bool:
    """Forget what the index held. Return False if another process has begun a repair since `seen`."""
    fresh = {"generation": seen.generation + 1, "phase": Phase.CLEARING, "position": "", "leased_until": 0}
    with catalog.writing() as connection:
        if is_first := _update(connection, index_state.c.generation == seen.generation, **fresh):
            connection.execute(index_receipts.delete())
        return is_first


def lease(catalog: Catalog, seen: IndexState, lease_s: float) -> bool:
    """Take the next step of the repair, unless another process is taking it or has taken it."""
    now = time.time()
    with catalog.writing() as connection:
        return _update(
            connection, _is(seen) & (index_state.c.leased_until <= now), leased_until=now + lease_s
        )


def advance(catalog: Catalog, seen: IndexState, phase: Phase, position: str = "") -> None:
    """End a step and its lease. It counts for nothing if the repair has begun again meanwhile."""
    with catalog.writing() as connection:
        _update(connection, _is(seen), phase=phase, position=position, leased_until=0)


def _create(connection: Connection) -> None:
    is_used = any(connection.execute(select(1).select_from(t).limit(1)).first() for t in (analyses, entries))
    row = {"key": 0, "catalog_id": secrets.token_hex(16), "generation": 0, "position": "", "leased_until": 0}
    phase = Phase.UNCLAIMED if is_used else Phase.WHOLE
    connection.execute(insert_new(connection, index_state), row | {"phase": phase})


def _is(state: IndexState) -> ColumnElement[bool]:
    row = index_state.c
    return (
        (row.generation == state.generation) & (row.phase == state.phase) & (row.position == state.position)
    )


def _update(connection: Connection, which: ColumnElement[bool], **values: Any) -> bool:
    return connection.execute(index_state.update().where(which).values(**values)).rowcount > 0
