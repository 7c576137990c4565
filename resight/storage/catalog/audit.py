"""Who did what, and when. The database refuses to change or remove a record."""

from datetime import UTC, datetime

from sqlalchemy import Connection, select

from resight.storage.catalog.database import Catalog
from resight.storage.catalog.schema import audit
from resight.v1.audit_pb2 import AuditRecord


def add(connection: Connection, actor: str, act: str, subject: str, /, **details: str) -> None:
    """Call it in the act's own transaction. An act is a noun and a verb, such as "video.delete"."""
    row = {"at": datetime.now(UTC), "actor": actor, "act": act, "subject": subject, "details": details}
    connection.execute(audit.insert(), row)


def read(
    catalog: Catalog, *, subject: str, actor: str, oldest_first: bool, after: int | None, limit: int
) -> list[AuditRecord]:
    """The records that follow the sequence number `after`. An empty subject or actor stands for any."""
    sequence = audit.c.sequence
    query = select(audit).order_by(sequence if oldest_first else sequence.desc()).limit(limit)
    if after is not None:
        query = query.where(sequence > after if oldest_first else sequence < after)
    if subject:
        query = query.where(audit.c.subject == subject)
    if actor:
        query = query.where(audit.c.actor == actor)
    with catalog.reading() as connection:
        return [AuditRecord(**row) for row in connection.execute(query).mappings()]
