"""Events on their way to a topic. Each is written in the transaction that makes it true."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from google.protobuf.message import Message
from sqlalchemy import Connection, func, select

from resight.storage.catalog.database import Catalog
from resight.storage.catalog.schema import KEEPS_OUTBOX, flags, outbox

_IS_KEPT = select(flags.c.name).where(flags.c.name == KEEPS_OUTBOX)


@dataclass(frozen=True, slots=True)
class OutboxRow:
    sequence: int
    """The sequence rises with each change to one thing, because whoever changes it holds its row."""
    topic: str
    """The topic is named without the prefix."""
    key: str
    event: bytes
    """The event is a serialised message that lacks only its `sequence`."""


def is_kept(connection: Connection) -> bool:
    return connection.scalar(_IS_KEPT) is not None


def add(connection: Connection, topic: str, events: Iterable[tuple[str, Message]]) -> None:
    """Queue events, each with its key, if this catalog feeds Kafka."""
    rows = [{"topic": topic, "key": key, "event": event.SerializeToString()} for key, event in events]
    if rows and is_kept(connection):
        connection.execute(outbox.insert().values(leased_until=0), rows)


def size(catalog: Catalog) -> int:
    with catalog.reading() as connection:
        return connection.scalar(select(func.count()).select_from(outbox)) or 0


def lease(catalog: Catalog, limit: int, for_s: float) -> list[OutboxRow]:
    """Take the oldest entries that nobody is publishing. Unless they are removed, they come up again."""
    now = time.time()
    columns = outbox.c.sequence, outbox.c.topic, outbox.c.key, outbox.c.event
    free = select(*columns).where(outbox.c.leased_until <= now).order_by(outbox.c.sequence).limit(limit)
    with catalog.writing() as connection:
        entries = [OutboxRow(*row) for row in connection.execute(free.with_for_update(skip_locked=True))]
        taken = outbox.c.sequence.in_([entry.sequence for entry in entries])
        connection.execute(outbox.update().where(taken).values(leased_until=now + for_s))
    return entries


def remove(catalog: Catalog, entries: Sequence[OutboxRow]) -> None:
    with catalog.writing() as connection:
        connection.execute(outbox.delete().where(outbox.c.sequence.in_([each.sequence for each in entries])))
