"""Wraps every gRPC call in its token check, status code and metrics, and limits calls that stream a file."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any, TypeVar

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from grpc import StatusCode
from prometheus_client import Counter, Histogram

from resight import metrics
from resight.admin.access import Access, Caller, Right
from resight.errors import (
    BusyError,
    ConflictError,
    ForbiddenError,
    NameTakenError,
    PictureError,
    RequestError,
    ResightError,
    StoreError,
    UnknownBankError,
    UnknownCallerError,
    UnknownObjectError,
    UnknownVideoError,
    VideoError,
)
from resight.settings import Settings

logger = logging.getLogger(__name__)

DETAIL_CHARACTERS = 500
"""A status travels percent-encoded, in headers that clients cap at 8 KiB."""

_CODES: dict[type[ResightError], StatusCode] = {
    NameTakenError: StatusCode.ALREADY_EXISTS,
    RequestError: StatusCode.INVALID_ARGUMENT,
    VideoError: StatusCode.INVALID_ARGUMENT,
    PictureError: StatusCode.INVALID_ARGUMENT,
    UnknownCallerError: StatusCode.UNAUTHENTICATED,
    ForbiddenError: StatusCode.PERMISSION_DENIED,
    UnknownVideoError: StatusCode.NOT_FOUND,
    UnknownObjectError: StatusCode.NOT_FOUND,
    UnknownBankError: StatusCode.NOT_FOUND,
    ConflictError: StatusCode.ABORTED,
    BusyError: StatusCode.RESOURCE_EXHAUSTED,
}

_Request = TypeVar("_Request", bound=Message)


@dataclass(frozen=True, slots=True)
class Call:
    caller: Caller
    context: grpc.ServicerContext

    @property
    def actor(self) -> str:
        return self.caller.name


Behaviour = Callable[[Any, Call], Any]
"""A behaviour takes the request or, if the client streams, an iterator of requests."""
Methods = Mapping[str, tuple[Right, Behaviour]]
"""Maps each method of a service to the rights of which it needs one, and the function that answers it."""


def handler(
    method: MethodDescriptor, access: Access, right: Right, behaviour: Behaviour
) -> "grpc.RpcMethodHandler[Message, Message]":
    """Every request is taken as a stream, so that a call is refused before any of it is read."""

    def answer(requests: Iterator[Message], context: grpc.ServicerContext) -> Any:
        started, code = time.perf_counter(), StatusCode.OK
        try:
            call = Call(caller_of(access, context), context)
            call.caller.require(right)
            return behaviour(requests if method.client_streaming else first_of(requests), call)
        except Exception as error:
            code, cause = status_of(method.name, error, context)
        finally:
            _count(method.name, code, time.perf_counter() - started)
        return context.abort(code, cause[:DETAIL_CHARACTERS])

    return grpc.stream_unary_rpc_method_handler(
        answer,
        request_deserializer=GetMessageClass(method.input_type).FromString,
        response_serializer=GetMessageClass(method.output_type).SerializeToString,
    )


def caller_of(access: Access, context: grpc.ServicerContext) -> Caller:
    scheme, _, token = str(dict(context.invocation_metadata()).get("authorization", "")).partition(" ")
    caller = access.caller(token.strip() if scheme.lower() == "bearer" else "")
    if caller is None:
        raise UnknownCallerError("send a valid token, as authorization: Bearer TOKEN")
    return caller


def first_of(requests: Iterator[_Request]) -> _Request:
    first = next(requests, None)
    if first is None:
        raise RequestError("the stream is empty")
    return first


def status_of(method: str, error: Exception, context: grpc.ServicerContext) -> tuple[StatusCode, str]:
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


class Streams:
    """Limits the calls that bring a file, since each holds a thread while it lasts and lookups need some."""

    def __init__(self, settings: Settings) -> None:
        self._slots = threading.Semaphore(settings.api.threads // 2)
        self._timeout_s = settings.fetching.timeout_s

    def taken_by(self, receive: Callable[[Any, Iterator[bytes], Call], Any]) -> Behaviour:
        """Make a behaviour that gives `receive` the first message, and the `chunk` of each."""

        def answer(requests: Iterator[Any], call: Call) -> Any:
            if not self._slots.acquire(blocking=False):
                raise BusyError("too many files are being streamed at once (half of api.threads): try again")
            watchdog = threading.Timer(self._timeout_s, call.context.cancel)
            try:
                watchdog.start()
                first = first_of(requests)
                return receive(first, (request.chunk for request in chain([first], requests)), call)
            finally:
                watchdog.cancel()
                self._slots.release()

        return answer
