"""The search service, which answers within each call's deadline."""

import time
from datetime import UTC, datetime
from functools import partial
from typing import Literal

import grpc

from resight.admin.access import LOOKING, Right
from resight.api.handlers import Call, Methods
from resight.errors import RequestError
from resight.identifiers import checked_id, moment_name
from resight.search.scopes import Scope
from resight.services import ServerServices
from resight.settings import Settings
from resight.v1 import search_service_pb2 as calls
from resight.v1.description_service_pb2 import AddExampleRequest
from resight.v1.moderation_service_pb2 import AddEntryRequest, StreamEntryRequest
from resight.vision.instance_search.example_files import Box

SERVICE = calls.DESCRIPTOR.services_by_name["SearchService"]

DEFAULT_TOP = 100
WORKING_SHARE = 0.9
"""A search takes this share of the time to the deadline. The rest is for its last step and the reply."""
MIN_SPARE_S = 0.08
"""At least this much is kept for the last step and the reply."""
WAITING_SHARE = 0.5
"""A search waits for a free slot for at most this share of its time."""


def methods(services: ServerServices) -> Methods:
    return {"Search": (LOOKING, _SearchCall(services))}


def deadline_of(call: Call, settings: Settings) -> tuple[float, float]:
    """Return when a search must end, on the monotonic clock, and for how long it may wait for a slot."""
    left_s = call.context.time_remaining()
    allowed_s = min(settings.search.serving.limit_s, WORKING_SHARE * left_s, left_s - MIN_SPARE_S)
    return time.monotonic() + allowed_s, max(WAITING_SHARE * allowed_s, 0)


class _SearchCall:
    def __init__(self, services: ServerServices) -> None:
        self._searcher, self._slots, self._settings = (
            services.searcher,
            services.search_slots,
            services.settings,
        )
        self._word_searcher = services.word_searcher

    def __call__(self, request: calls.SearchRequest, call: Call) -> calls.SearchResponse:
        deadline, waiting_s = deadline_of(call, self._settings)
        if request.include_private:
            call.caller.require(Right.MODERATE, "include_private")
        scope, box, top = _scope(request), box_in(request), request.top or DEFAULT_TOP
        if request.HasField("words"):
            if box:
                raise RequestError("a search by words takes no box")
            with self._slots.take(waiting_s):
                return calls.SearchResponse(
                    sightings=self._word_searcher.search(request.words, scope, top, deadline)
                )
        picture, query = self._example(request)
        clock = partial(_clock, call.context, deadline)
        with self._slots.take(waiting_s):
            found = self._searcher.search(picture, box, scope, top, deadline, clock)
        found.query = query
        return calls.SearchResponse(sightings=found)

    def _example(self, request: calls.SearchRequest) -> tuple[bytes, str]:
        """Return the example's bytes and its name."""
        if request.HasField("picture"):
            return request.picture, ""
        if not request.HasField("moment"):
            raise RequestError("give an example: a picture, a moment of a stored video, or words")
        video_id, time_s = checked_id(request.moment.video_id), request.moment.time_s
        return self._searcher.read_moment(video_id, time_s), moment_name(video_id, time_s)


def box_in(
    request: calls.SearchRequest | AddEntryRequest | StreamEntryRequest | AddExampleRequest,
) -> Box | None:
    region = request.box
    return (region.x, region.y, region.w, region.h) if request.HasField("box") else None


def _clock(context: grpc.ServicerContext, deadline: float) -> float:
    """Tell the time, but leap to the deadline once the caller has gone. It never runs backwards."""
    return time.monotonic() if context.is_active() else max(time.monotonic(), deadline)


def _scope(request: calls.SearchRequest) -> Scope:
    def time_in(field: Literal["uploaded_from", "uploaded_before"]) -> datetime | None:
        try:
            return getattr(request, field).ToDatetime(UTC) if request.HasField(field) else None
        except (ValueError, OverflowError) as error:
            raise RequestError(f"{field} is not a time: {error}") from error

    return Scope(
        [checked_id(each) for each in request.video_ids],
        [checked_id(each, "uploader_id") for each in request.uploader_ids],
        time_in("uploaded_from"),
        time_in("uploaded_before"),
        request.include_private,
    )
