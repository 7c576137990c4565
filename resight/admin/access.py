"""Tokens and rights: who a caller is, and what they may do. gRPC and the console both ask here."""

import hashlib
import ipaddress
import math
import secrets
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Flag, auto
from functools import reduce
from operator import or_

from sqlalchemy import select

from resight.errors import ForbiddenError, RequestError, ResightError
from resight.moderation.texts import checked_actor
from resight.settings import Settings
from resight.settings.service import ApiSettings
from resight.storage.catalog import Catalog, audit
from resight.storage.catalog.database import insert_new
from resight.storage.catalog.schema import tokens
from resight.v1.audit_pb2 import Token

LEASE_S = 0.5
"""A server trusts what it read of the named tokens for this long. Whoever changes one waits as long."""
MAX_NAME = 100
PREFIX = "resight_"
"""Every token begins with this: a secret scanner can spot it, and no command takes it for an option."""


class Right(Flag):
    """No right implies another."""

    READ = auto()
    MODERATE = auto()
    ADMIN = auto()

    @classmethod
    def from_words(cls, words: Iterable[str]) -> "Right":
        return reduce(or_, (cls[word.upper()] for word in words), cls(0))

    def words(self) -> list[str]:
        return [str(each.name).lower() for each in self]


ANY_RIGHT = ~Right(0)
# gRPC and the console both go by these. Any one of a set's rights is enough.
LOOKING = Right.READ | Right.MODERATE
"""These rights let a caller search, and see verdicts."""
STAFF = Right.MODERATE | Right.ADMIN
"""These rights let a caller see banks, holds and the audit, and add and change entries."""
POLICY = Right.ADMIN
"""This right lets a caller create, change and remove a bank, which sets what its entries do."""


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    """The audit calls the caller by this name."""
    rights: Right

    def require(self, any_of: Right, purpose: str = "this call") -> None:
        if not self.rights & any_of:
            raise ForbiddenError(f"{purpose} needs the {' or '.join(any_of.words())} right")


ANYONE = Caller("anonymous", ANY_RIGHT)


class Access:
    """On loopback, and until a first token is set or created, everyone has every right.

    Safe to share between threads. A call may read the catalog, and so block or raise StoreError.
    """

    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self._catalog = catalog
        self._listed = _listed_in(settings.api)
        self._named: dict[str, Caller | None] = {}
        self._lease_end = -math.inf
        self._renewing = threading.Lock()
        self._may_be_open = is_loopback(settings.api.host) and not self._listed
        if not (self._may_be_open or self._listed or self._named_now()):
            raise ResightError(
                f"listening on {settings.api.host} needs a token: run `resight token create`, or set "
                "RESIGHT_API__READ_TOKENS, RESIGHT_API__MODERATE_TOKENS or RESIGHT_API__ADMIN_TOKENS"
            )

    @property
    def needs_tokens(self) -> bool:
        return not self._may_be_open or bool(self._named_now())

    def caller(self, token: str) -> Caller | None:
        """Return a token's owner, or None. Only digests are compared, so the timing reveals nothing."""
        if not self.needs_tokens:
            return ANYONE
        digest = digest_of(token)
        return self._listed.get(digest) or self._named_now().get(digest)

    def _named_now(self) -> dict[str, Caller | None]:
        # One thread reads for all, but none waits long behind a catalog that has stopped answering.
        is_first = self._renewing.acquire(timeout=LEASE_S)
        try:
            if (now := time.monotonic()) < self._lease_end:
                return self._named
            named = {
                digest: None
                if token.HasField("revoked_at")
                else Caller(token.name, Right.from_words(token.rights))
                for digest, token in _tokens_by_digest(self._catalog).items()
            }
            if is_first:
                self._named, self._lease_end = named, now + LEASE_S
            return named
        finally:
            if is_first:
                self._renewing.release()


class Tokens:
    """Creates and revokes named tokens. A change holds in every server by the time that its call returns."""

    def __init__(self, catalog: Catalog, actor: str = "") -> None:
        self._catalog, self._actor = catalog, actor

    def create(self, name: str, rights: Right | Sequence[str], actor: str = "") -> Token:
        """Make a token, whose secret is returned only this once. A revoked token's name may be used again.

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
        if not _insert_token(self._catalog, token, digest_of(secret), checked_actor(actor or self._actor)):
            raise RequestError(f"there is already a token named {name}: revoke it first")
        time.sleep(LEASE_S)
        return token

    def all(self) -> list[Token]:
        return list(_tokens_by_digest(self._catalog).values())

    def revoke(self, name: str, actor: str = "") -> None:
        if name not in (token.name for token in self.all()):
            raise RequestError(f"no token is named {name}")
        _mark_revoked(self._catalog, name, checked_actor(actor or self._actor))
        time.sleep(LEASE_S)


def needs_tokens(settings: Settings) -> bool:
    """Say whether a server would demand tokens. Raises ResightError if it would refuse to start."""
    with closing(Catalog.open(settings)) as catalog:
        return Access(settings, catalog).needs_tokens


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def digest_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _listed_in(settings: ApiSettings) -> dict[str, Caller]:
    """Return the tokens of the settings by digest. They have no names, so each goes by its digest's start."""
    lists = {
        Right.READ: settings.read_tokens,
        Right.MODERATE: settings.moderate_tokens,
        Right.ADMIN: settings.admin_tokens,
    }
    granted: dict[str, Right] = {}
    for right, listed in lists.items():
        for digest in (digest_of(secret.get_secret_value()) for secret in listed):
            granted[digest] = granted.get(digest, right) | right
    return {digest: Caller(f"token:{digest[:8]}", rights) for digest, rights in granted.items()}


def _insert_token(catalog: Catalog, token: Token, digest: str, actor: str) -> bool:
    """Store a token's digest. Return False if a token that is not revoked has the name."""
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


def _mark_revoked(catalog: Catalog, name: str, actor: str) -> None:
    """A revoked token keeps its row, so that a server never again takes callers without a token."""
    live = tokens.update().where(tokens.c.name == name, tokens.c.revoked_at.is_(None))
    with catalog.writing() as connection:
        if connection.execute(live.values(revoked_at=datetime.now(UTC))).rowcount:
            audit.add(connection, actor, "token.revoke", name)


def _tokens_by_digest(catalog: Catalog) -> dict[str, Token]:
    """Return every named token, revoked ones included, in order of name."""
    with catalog.reading() as connection:
        return {
            row.digest: Token(
                name=row.name, rights=row.rights.split(), created_at=row.created_at, revoked_at=row.revoked_at
            )
            for row in connection.execute(select(tokens).order_by(tokens.c.name))
        }
