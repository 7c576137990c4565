"""The case that each moderator has open. A claim locks nothing: it only tells colleagues to take another."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection, select

from resight.moderation.verdicts.cases import CaseId
from resight.storage.catalog.database import Catalog, take_turn
from resight.storage.catalog.moderation_schema import claims

CLAIMS_LOCK = int.from_bytes(b"claims")
"""The key of PostgreSQL's advisory lock around a change of claims."""


@dataclass(frozen=True, slots=True)
class Claim:
    reviewer: str
    """Tells browsers apart, since several may share one token, or have none."""
    moderator: str
    case: CaseId
    until: float


@contextmanager
def changing(catalog: Catalog) -> Iterator[Connection]:
    """A transaction during which no other process changes a claim."""
    with catalog.writing() as connection:
        take_turn(connection, CLAIMS_LOCK)
        yield connection


def current(connection: Connection) -> list[Claim]:
    rows = connection.execute(select(claims).where(claims.c.until > time.time()))
    return [Claim(row.reviewer, row.moderator, CaseId(row.kind, row.subject), row.until) for row in rows]


def put(connection: Connection, claim: Claim) -> None:
    """Replace the reviewer's earlier claim, and drop all that have lapsed."""
    connection.execute(
        claims.delete().where((claims.c.reviewer == claim.reviewer) | (claims.c.until <= time.time()))
    )
    row = {"reviewer": claim.reviewer, "moderator": claim.moderator, "until": claim.until}
    connection.execute(claims.insert(), row | claim.case._asdict())
