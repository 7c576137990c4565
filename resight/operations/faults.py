"""Why a request is refused, where neither a video nor a store is at fault."""

from resight.errors import ResightError


class RequestError(ResightError):
    """The request is malformed, or past a stated limit."""


class UnknownObjectError(ResightError):
    """The video has no major object of that id."""


class UnknownBankError(ResightError):
    """No bank has that name, or no entry that id."""


class NameTakenError(RequestError):
    """There is a bank of that name already."""


class OvertakenError(ResightError):
    """The video has changed since the caller last saw it."""


class UnknownCallerError(ResightError):
    """The request has no token, or one that is unknown or revoked."""


class ForbiddenError(ResightError):
    """The request asks for more than its caller has the right to."""


class BusyError(ResightError):
    """There is no room for the request now, and there may be later."""
