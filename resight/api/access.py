"""Who may do what. It knows nothing of gRPC, so that any face can ask."""

import hashlib
import hmac
import ipaddress
from enum import Flag, auto

from resight.errors import ResightError
from resight.settings.service import ApiSettings


class Right(Flag):
    READ = auto()
    MODERATE = auto()
    ADMIN = auto()


NO_RIGHT = Right(0)
ANY_RIGHT = ~NO_RIGHT


class Access:
    """With no token configured, which only loopback allows, every caller has every right."""

    def __init__(self, settings: ApiSettings) -> None:
        listed = {
            Right.READ: settings.read_tokens,
            Right.MODERATE: settings.moderate_tokens,
            Right.ADMIN: settings.admin_tokens,
        }
        self._digests = [
            (_digest(token.get_secret_value()), right) for right, tokens in listed.items() for token in tokens
        ]
        self.needs_tokens = bool(self._digests)
        if not self.needs_tokens and not is_loopback(settings.host):
            raise ResightError(
                f"listening on {settings.host} needs a token: set RESIGHT_API__READ_TOKENS, "
                "RESIGHT_API__MODERATE_TOKENS or RESIGHT_API__ADMIN_TOKENS"
            )

    def rights_of(self, authorization: str) -> Right:
        """Read a header of the form `Bearer TOKEN`, in a time that tells nothing of the tokens."""
        if not self.needs_tokens:
            return ANY_RIGHT
        scheme, _, token = authorization.partition(" ")
        shown = _digest(token.strip() if scheme.lower() == "bearer" else "")
        rights = NO_RIGHT
        for digest, right in self._digests:
            if hmac.compare_digest(digest, shown):
                rights |= right
        return rights


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def _digest(token: str) -> bytes:
    """Digests are all of one length, so comparing them hides a token's length too."""
    return hashlib.sha256(token.encode(errors="replace")).digest()
