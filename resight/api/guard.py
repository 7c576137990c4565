"""What surrounds every call: its token, its status code and its metrics."""

import logging
import time
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NoReturn

import grpc
from grpc import StatusCode
from prometheus_client import Counter, Histogram

from resight import metrics
from resight.api.access import Access, Right
from resight.errors import PictureError, ResightError, StoreError, UnknownVideoError, VideoError
from resight.operations.faults import (
    BusyError,
    ForbiddenError,
    OvertakenError,
    RequestError,
    UnknownObjectError,
)

logger = logging.getLogger(__name__)

DETAIL_CHARACTERS = 500
"""A status travels percent-encoded, in headers that clients cap at 8 KiB."""

_CODES: dict[type[ResightError], StatusCode] = {
    RequestError: StatusCode.INVALID_ARGUMENT,
    VideoError: StatusCode.INVALID_ARGUMENT,
    PictureError: StatusCode.INVALID_ARGUMENT,
    ForbiddenError: StatusCode.PERMISSION_DENIED,
    UnknownVideoError: StatusCode.NOT_FOUND,
    UnknownObjectError: StatusCode.NOT_FOUND,
    OvertakenError: StatusCode.ABORTED,
    BusyError: StatusCode.RESOURCE_EXHAUSTED,
}

Behaviour = Callable[[Any, grpc.ServicerContext], Any]


class Guard(grpc.ServerInterceptor):
    """Refuses a call before its request is read, unless its token has a right that `rights` lists for it.

    A method that `rights` maps to None needs no token, and one that it does not list cannot be called.
    """

    def __init__(self, access: Access, rights: Mapping[str, Right | None]) -> None:
        self._access = access
        self._rights = rights

    def intercept_service(self, continuation: Callable[..., Any], details: grpc.HandlerCallDetails) -> Any:
        if details.method not in self._rights:
            return None
        needed = self._rights[details.method]
        if needed is None:
            return continuation(details)
        held = self._access.rights_of(str(dict(details.invocation_metadata).get("authorization", "")))
        if held & needed:
            return continuation(details)
        if held:
            code, cause = (
                StatusCode.PERMISSION_DENIED,
                f"this call needs the {str(needed.name).lower().replace('|', ' or ')} right",
            )
        else:
            code, cause = StatusCode.UNAUTHENTICATED, "send a valid token, as authorization: Bearer TOKEN"

        def refuse(_requests: object, context: grpc.ServicerContext) -> NoReturn:
            _count(details.method.rpartition("/")[2], code, 0)
            context.abort(code, cause)

        return grpc.stream_unary_rpc_method_handler(refuse)


def answering(method: str, behaviour: Behaviour) -> Behaviour:
    """Turn a call's faults into status codes, and count and time it."""

    def answer(request: Any, context: grpc.ServicerContext) -> Any:
        started, code = time.perf_counter(), StatusCode.OK
        try:
            return behaviour(request, context)
        except Exception as error:
            code, cause = _status_of(method, error, context)
        finally:
            _count(method, code, time.perf_counter() - started)
        return context.abort(code, cause[:DETAIL_CHARACTERS])

    return answer


def _status_of(method: str, error: Exception, context: grpc.ServicerContext) -> tuple[StatusCode, str]:
    if not context.is_active():
        late = context.time_remaining() == 0
        return StatusCode.DEADLINE_EXCEEDED if late else StatusCode.CANCELLED, "the caller has gone"
    for kind, code in _CODES.items():
        if isinstance(error, kind):
            return code, str(error)
    # The causes of our own faults name hosts and paths, which are the operator's business.
    if isinstance(error, StoreError):
        logger.warning("%s failed: %s", method, error)
        return StatusCode.UNAVAILABLE, "a store is at fault: try again"
    logger.error("%s broke", method, exc_info=error)
    return StatusCode.INTERNAL, "internal error: see the server's log"


@cache
def _meters(method: str, code: StatusCode) -> tuple[Counter, Histogram]:
    return metrics.GRPC_CALLS.labels(method, code.name), metrics.GRPC_SECONDS.labels(method)


def _count(method: str, code: StatusCode, seconds: float) -> None:
    calls, times = _meters(method, code)
    calls.inc()
    times.observe(seconds)
