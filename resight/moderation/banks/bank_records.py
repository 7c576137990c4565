"""Reads and changes the rows of banks. A change reaches the verdicts through its entries' jobs."""

import time

from sqlalchemy import Connection, func, select

from resight.errors import RequestError
from resight.moderation.banks import jobs
from resight.moderation.texts import action_word, bank_name, unknown_bank
from resight.storage.catalog import audit
from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.moderation_schema import HAS_MATCHES, IS_KEPT, banks, entries
from resight.storage.catalog.schema import rechecks
from resight.storage.messages import timestamp
from resight.v1.moderation_pb2 import ACTION_ALLOW, ENTRY_STATE_REMOVED, KIND_COPY, Action, Bank, Kind

_BANKS = select(
    banks, select(func.count()).where(entries.c.bank == banks.c.name, IS_KEPT).scalar_subquery()
).order_by(banks.c.name)


def create(catalog: Catalog, actor: str, bank: Bank) -> bool:
    """Return False if the name is taken."""
    row = {"name": bank.name, "action": bank.action, "trial": bank.trial, "created_at": time.time()}
    with catalog.writing() as connection:
        if created := bool(connection.scalar(insert_new(connection, banks).returning(banks.c.name), row)):
            audit.add(connection, actor, "bank.create", bank.name, **_details(bank))
        return created


def change(
    catalog: Catalog, actor: str, name: str, action: Action.ValueType | None, trial: bool | None, version: int
) -> bool:
    """Give a bank another action, or begin or end its trial. What is None stays as it is.

    Return False if the bank has gone, or if a version is given and the bank has another.
    """
    was_left_out = select(rechecks.c.entry_id).where(rechecks.c.entry_id == entries.c.entry_id).exists()
    this, its_entries = banks.c.name == name, entries.c.bank == name
    with catalog.writing() as connection:
        row = connection.execute(select(banks).where(this).with_for_update()).first()
        if row is None or version not in (0, row.version):
            return False
        bank = Bank(action=action or row.action, trial=row.trial if trial is None else trial)
        if (bank.action, bank.trial) == (row.action, row.trial):
            return True
        changed = {"action": bank.action, "trial": bank.trial, "version": row.version + 1}
        connection.execute(banks.update().where(this), changed)
        # Whoever is recording a match holds its entry. So wait, and only then see which have matches.
        jobs.lock_entries(connection, its_entries)
        jobs.schedule(connection, its_entries & (HAS_MATCHES | was_left_out))
        audit.add(connection, actor, "bank.change", name, **_details(bank))
        return True


def remove(catalog: Catalog, actor: str, name: str) -> None:
    with catalog.writing() as connection:
        connection.execute(banks.delete().where(banks.c.name == name))
        jobs.schedule(connection, entries.c.bank == name, state=ENTRY_STATE_REMOVED)
        audit.add(connection, actor, "bank.remove", name)


def names(catalog: Catalog) -> list[str]:
    with catalog.reading() as connection:
        return sorted(connection.scalars(select(banks.c.name)))


def listed(catalog: Catalog, only: str | None = None) -> list[Bank]:
    query = _BANKS if only is None else _BANKS.where(banks.c.name == only)
    with catalog.reading() as connection:
        return [
            Bank(
                name=name,
                action=action,
                trial=trial,
                created_at=timestamp(at),
                version=version,
                entries=count,
            )
            for name, action, trial, at, version, count in connection.execute(query)
        ]


def action_of(catalog: Catalog, typed: str) -> Action.ValueType:
    """Return a bank's action, however its name was typed, or raise UnknownBankError."""
    query = select(banks.c.action).where(banks.c.name == bank_name(typed))
    with catalog.reading() as connection:
        action = connection.scalar(query)
    if action is None:
        raise unknown_bank(typed)
    return Action.ValueType(action)


def check_may_hold(catalog: Catalog, typed: str, kind: Kind.ValueType) -> None:
    """Raise unless a bank exists, and takes entries of this kind."""
    if action_of(catalog, typed) == ACTION_ALLOW and kind != KIND_COPY:
        raise RequestError(f"{typed} is an allow bank, which excuses footage, and so holds only videos")


def keep(connection: Connection, name: str) -> bool:
    """Keep a bank from being removed until the transaction ends. Return False if it has been."""
    locked = select(banks.c.name).where(banks.c.name == name).with_for_update(read=True)
    return connection.scalar(locked) is not None


def allowing(catalog: Catalog, entry_ids: list[str]) -> set[str]:
    """Return those of some entries that are in allow banks."""
    query = select(entries.c.entry_id).join(banks, banks.c.name == entries.c.bank)
    with catalog.reading() as connection:
        return set(
            connection.scalars(query.where(entries.c.entry_id.in_(entry_ids), banks.c.action == ACTION_ALLOW))
        )


def _details(bank: Bank) -> dict[str, str]:
    return {"action": action_word(bank.action), "trial": str(bank.trial).lower()}
