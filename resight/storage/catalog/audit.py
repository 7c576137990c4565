"""Who did what, and when. The database refuses to change or remove a record."""

from collections.abc import Collection
from datetime import UTC, datetime

from sqlalchemy import Connection, or_, select

from resight.storage.catalog.database import Catalog
from resight.storage.catalog.schema import audit, audit_aliases
from resight.v1.audit_pb2 import AuditRecord

SYSTEM = "resight"
"""This is the actor of whatever no person did."""

_ALIASES = ("other_video_id", "name", "external_id")
"""A record is found by these details, as it is by its subject."""


def add(connection: Connection, actor: str, act: str, subject: str, /, **details: str) -> None:
    """Call it in the act's own transaction. An act is a noun and a verb, such as "video.delete"."""
    row = {"at": datetime.now(UTC), "actor": actor, "act": act, "subject": subject, "details": details}
    sequence = connection.scalar(audit.insert().returning(audit.c.sequence), row)
    if aliases := {details.get(name, "") for name in _ALIASES} - {"", subject}:
        connection.execute(
            audit_aliases.insert(), [{"alias": each, "sequence": sequence} for each in aliases]
        )


def read(
    catalog: Catalog,
    *,
    subject: str,
    actor: str = "",
    nouns: Collection[str] = (),
    oldest_first: bool = False,
    after: int | None = None,
    limit: int,
) -> list[AuditRecord]:
    """Read the records that follow the sequence number `after`. An empty subject or actor stands for any.

    `nouns` keeps only the acts that begin with one of them, such as "bank".
    """
    wanted = select(audit).limit(limit)
    if actor:
        wanted = wanted.where(audit.c.actor == actor)
    if nouns:
        wanted = wanted.where(or_(*(audit.c.act.startswith(f"{noun}.") for noun in nouns)))
    # Each query walks one index in order, so that a page costs the same however long the audit is.
    aliased = wanted.join(audit_aliases, audit_aliases.c.sequence == audit.c.sequence)
    sources = [
        (wanted.where(audit.c.subject == subject), audit.c.sequence),
        (aliased.where(audit_aliases.c.alias == subject), audit_aliases.c.sequence),
    ]
    records: list[AuditRecord] = []
    with catalog.reading() as connection:
        for source, sequence in sources if subject else [(wanted, audit.c.sequence)]:
            query = source.order_by(sequence if oldest_first else sequence.desc())
            if after is not None:
                query = query.where(sequence > after if oldest_first else sequence < after)
            records += (AuditRecord(**row) for row in connection.execute(query).mappings())
    return sorted(records, key=lambda record: record.sequence, reverse=not oldest_first)[:limit]
