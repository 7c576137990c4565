"""The video service: the right that each call needs, and the operation that answers it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from resight.admin.access import Right
from resight.api.handlers import Behaviour, Call, Methods, Streams
from resight.services import ServerServices
from resight.submissions.service import Intake
from resight.v1 import video_service_pb2 as calls

SERVICE = calls.DESCRIPTOR.services_by_name["VideoService"]


def methods(services: ServerServices, streams: Streams) -> Methods:
    lookups, intake = services.lookups, services.intake
    return {
        "SubmitVideo": (Right.ADMIN, partial(_submit, intake)),
        "StreamVideo": (Right.ADMIN, streams.taken_by(partial(_stream, intake))),
        "DeleteVideo": (Right.ADMIN, partial(_delete, intake)),
        "DismissMatches": (
            Right.MODERATE,
            lambda request, call: lookups.dismiss_matches(request, call.actor),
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


def _submit(intake: Intake, request: calls.SubmitVideoRequest, call: Call) -> calls.SubmitVideoResponse:
    return calls.SubmitVideoResponse(
        video_id=request.upload.video_id, revision=intake.submit(request.upload, call.actor)
    )


def _delete(intake: Intake, request: calls.DeleteVideoRequest, call: Call) -> calls.DeleteVideoResponse:
    return calls.DeleteVideoResponse(existed=intake.delete(request.video_id, request.revision, call.actor))


def _stream(
    intake: Intake, first: calls.StreamVideoRequest, chunks: Iterator[bytes], call: Call
) -> calls.StreamVideoResponse:
    revision = intake.submit_bytes(first.upload, first.size_bytes, chunks, call.actor)
    return calls.StreamVideoResponse(video_id=first.upload.video_id, revision=revision)
