"""Named tokens, as digests. A revoked one keeps its row, so that the table is never empty again."""

from datetime import UTC, datetime

from sqlalchemy import select

from resight.storage.catalog import audit
from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.schema import tokens
from resight.v1.audit_pb2 import Token


def create(catalog: Catalog, token: Token, digest: str, actor: str) -> bool:
    """Return False if a token that is not revoked has the name."""
    rights = " ".join(token.rights)
    row = {"name": token.name, "digest": digest, "rights": rights}
    with catalog.writing() as connection:
        connection.execute(
            tokens.delete().where(tokens.c.name == token.name, tokens.c.revoked_at.is_not(None))
        )
        insert = insert_new(connection, tokens).returning(tokens.c.name)
        if connection.scalar(insert, row | {"created_at": token.created_at.ToDatetime(UTC)}) is None:
            return False
        audit.add(connection, actor, "token.create", token.name, rights=rights)
        return True


def revoke(catalog: Catalog, name: str, actor: str) -> None:
    live = tokens.update().where(tokens.c.name == name, tokens.c.revoked_at.is_(None))
    with catalog.writing() as connection:
        if connection.execute(live.values(revoked_at=datetime.now(UTC))).rowcount:
            audit.add(connection, actor, "token.revoke", name)


def by_digest(catalog: Catalog) -> dict[str, Token]:
    """Revoked ones too, in order of name."""
    with catalog.reading() as connection:
        return {
            row.digest: Token(
                name=row.name, rights=row.rights.split(), created_at=row.created_at, revoked_at=row.revoked_at
            )
            for row in connection.execute(select(tokens).order_by(tokens.c.name))
        }
