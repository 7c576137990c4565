"""Counts the workers that died over an event: an attempt that was begun and never ended is a death."""

from sqlalchemy import select

from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.schema import attempts


def unended(catalog: Catalog, event: str, besides: str) -> list[bool]:
    """For each other attempt at an event, whether it was all that its worker had in hand."""
    query = select(attempts.c.alone).where(attempts.c.event == event, attempts.c.attempt != besides)
    with catalog.reading() as connection:
        return list(connection.scalars(query))


def begin(catalog: Catalog, event: str, attempt: str, alone: bool) -> None:
    with catalog.writing() as connection:
        row = {"event": event, "attempt": attempt, "alone": alone}
        connection.execute(insert_new(connection, attempts), row)


def end(catalog: Catalog, event: str, attempt: str | None = None) -> None:
    """End one attempt or, for an event that is settled, all of them."""
    statement = attempts.delete().where(attempts.c.event == event)
    with catalog.writing() as connection:
        connection.execute(statement.where(attempts.c.attempt == attempt) if attempt else statement)
