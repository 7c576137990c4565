"""The video service: the right that each call needs, and the operation that answers it."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from resight.api.guard import Behaviour, Call, first_of
from resight.operations.access import Right
from resight.operations.faults import BusyError
from resight.operations.intake import Intake
from resight.operations.lookups import Lookups
from resight.settings import Settings
from resight.v1 import video_service_pb2 as calls

SERVICE = calls.DESCRIPTOR.services_by_name["VideoService"]


def methods(settings: Settings, lookups: Lookups, intake: Intake) -> dict[str, tuple[Right, Behaviour]]:
    # A stream holds a thread for as long as it lasts, and lookups must keep some.
    streams = threading.Semaphore(settings.api.threads // 2)
    return {
        "SubmitVideo": (Right.ADMIN, _unary(partial(_submit, intake))),
        "StreamVideo": (Right.ADMIN, partial(_stream, intake, streams, settings.fetching.timeout_s)),
        "DeleteVideo": (Right.ADMIN, partial(_delete, intake)),
        "DismissMatches": (
            Right.MODERATE,
            lambda request, call: lookups.dismiss_matches(request, call.caller.name),
        ),
        "GetRelatedVideos": (Right.READ, _unary(lookups.get_related_videos)),
        "GetVideo": (Right.READ, _unary(lookups.get_video)),
        "ListVideos": (Right.READ, _unary(lookups.list_videos)),
        "GetMatches": (Right.READ, _unary(lookups.get_matches)),
        "BatchGetMatches": (Right.READ, _unary(lookups.batch_get_matches)),
        "FindSimilarObjects": (Right.READ, _unary(lookups.find_similar_objects)),
    }


def _unary(operation: Callable[[Any], Any]) -> Behaviour:
    return lambda request, _call: operation(request)


def _submit(intake: Intake, request: calls.SubmitVideoRequest) -> calls.SubmitVideoResponse:
    return calls.SubmitVideoResponse(video_id=request.upload.video_id, revision=intake.submit(request.upload))


def _delete(intake: Intake, request: calls.DeleteVideoRequest, call: Call) -> calls.DeleteVideoResponse:
    return calls.DeleteVideoResponse(
        existed=intake.delete(request.video_id, request.revision, call.caller.name)
    )


def _stream(
    intake: Intake,
    streams: threading.Semaphore,
    timeout_s: float,
    requests: Iterator[calls.StreamVideoRequest],
    call: Call,
) -> calls.StreamVideoResponse:
    if not streams.acquire(blocking=False):
        raise BusyError("too many videos are being streamed at once (half of api.threads): try again")
    watchdog = threading.Timer(timeout_s, call.context.cancel)
    try:
        watchdog.start()
        first = first_of(requests)
        chunks = (request.chunk for request in chain([first], requests))
        revision = intake.submit_bytes(first.upload, first.size_bytes, chunks)
        return calls.StreamVideoResponse(video_id=first.upload.video_id, revision=revision)
    finally:
        watchdog.cancel()
        streams.release()
