"""Who a token belongs to, and what they may do. It knows nothing of gRPC or HTTP, so any face can ask."""

import hashlib
import ipaddress
import math
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Flag, auto
from functools import reduce
from operator import or_

from resight.admin import token_records
from resight.errors import ForbiddenError, ResightError
from resight.settings import Settings
from resight.settings.service import ApiSettings
from resight.storage.catalog import Catalog

LEASE_S = 0.5
"""How long a server trusts what it read of the named tokens. Whoever changes one waits that out."""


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
"""To search, and to see verdicts."""
STAFF = Right.MODERATE | Right.ADMIN
"""To see banks, holds and the audit, and to add and change entries."""
POLICY = Right.ADMIN
"""To create, change and remove a bank, which sets what its entries do."""


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    """What the audit calls them."""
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
        """Only digests are compared, so the time that it takes tells nothing of a token."""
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
                for digest, token in token_records.by_digest(self._catalog).items()
            }
            if is_first:
                self._named, self._lease_end = named, now + LEASE_S
            return named
        finally:
            if is_first:
                self._renewing.release()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def digest_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _listed_in(settings: ApiSettings) -> dict[str, Caller]:
    """These have no names, so each goes by the start of its digest."""
    lists = {
        Right.READ: settings.read_tokens,
        Right.MODERATE: settings.moderate_tokens,
        Right.ADMIN: settings.admin_tokens,
    }
    held: dict[str, Right] = {}
    for right, secrets in lists.items():
        for digest in (digest_of(secret.get_secret_value()) for secret in secrets):
            held[digest] = held.get(digest, right) | right
    return {digest: Caller(f"token:{digest[:8]}", rights) for digest, rights in held.items()}
