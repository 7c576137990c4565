"""Named tokens. A change holds in every server by the time that its call returns."""

import secrets
import time
from collections.abc import Sequence

from resight.admin import token_records
from resight.admin.access import LEASE_S, Right, digest_of
from resight.errors import RequestError
from resight.moderation.texts import checked_actor
from resight.storage.catalog import Catalog
from resight.v1.audit_pb2 import Token

MAX_NAME = 100
PREFIX = "resight_"
"""So that a secret scanner can know one, and no command takes one for an option."""


class Tokens:
    def __init__(self, catalog: Catalog, actor: str = "") -> None:
        self._catalog, self._actor = catalog, actor

    def create(self, name: str, rights: Right | Sequence[str], actor: str = "") -> Token:
        """Its secret is told this once. The name of a revoked token may be used again.

        The rights are any of "read", "moderate" and "admin".
        """
        try:
            rights = rights if isinstance(rights, Right) else Right.from_words(rights)
        except KeyError:
            raise RequestError("rights are a list of any of read, moderate and admin") from None
        if not (0 < len(name) <= MAX_NAME and name.isprintable() and name == name.strip()):
            raise RequestError(
                f"a token's name must be 1 to {MAX_NAME} printable characters, with no space at either end"
            )
        if not rights:
            raise RequestError("a token needs at least one right")
        secret = PREFIX + secrets.token_hex(24)
        token = Token(name=name, rights=rights.words(), secret=secret)
        token.created_at.GetCurrentTime()
        if not token_records.create(
            self._catalog, token, digest_of(secret), checked_actor(actor or self._actor)
        ):
            raise RequestError(f"there is already a token named {name}: revoke it first")
        time.sleep(LEASE_S)
        return token

    def all(self) -> list[Token]:
        return list(token_records.by_digest(self._catalog).values())

    def revoke(self, name: str, actor: str = "") -> None:
        if name not in (token.name for token in self.all()):
            raise RequestError(f"no token is named {name}")
        token_records.revoke(self._catalog, name, checked_actor(actor or self._actor))
        time.sleep(LEASE_S)
