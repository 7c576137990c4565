"""Serves stills from stored keyframes, and decides from a video's verdict who may see them unblurred."""

from collections.abc import Iterable

from flask import Blueprint, Response, g
from werkzeug.exceptions import NotFound

from resight.admin.access import LOOKING, STAFF, Right
from resight.console import fields, services, sessions
from resight.rendering.moments import FrameView, best_view, length_s
from resight.rendering.thumbnails import still
from resight.v1.moderation_pb2 import ACTION_ALLOW, Verdict
from resight.vision.instance_search.example_files import Box

REVEALING = {"video": Right.MODERATE, "entry": STAFF, "hold": STAFF}
"""These rights let a caller see the blurred frames of each kind of thing clear."""
SMALL_SIDE, LARGE_SIDE = 400, 1600
blueprint = Blueprint("pictures", __name__)


@blueprint.get("/picture/<any(video, entry, hold):of>")
def picture(of: str) -> Response:
    """Serve a still. It is blurred unless its address asks for it clear."""
    owner_id, time_s, box = fields.identifier(), fields.number("at"), fields.box()
    is_clear, caller = fields.is_ticked("clear"), sessions.caller()
    caller.require(LOOKING if of == "video" else REVEALING[of], "this picture")
    if is_clear and not may_reveal(of) and is_blurred(of, owner_id):
        caller.require(REVEALING[of], "a picture under review")

    if of == "entry" and (example_id := fields.text("object")):
        jpeg = services().examples.thumbnail(owner_id, example_id)
    elif of == "entry":
        jpeg = services().banks.frame(owner_id, time_s)
    elif of == "hold":
        jpeg = services().holds.frame(owner_id, time_s or 0)
    else:
        jpeg, box = _of_video(owner_id, time_s, box)
    side = LARGE_SIDE if fields.is_ticked("large") else SMALL_SIDE
    return Response(still(jpeg, side, box, blurred=not is_clear), mimetype="image/jpeg")


def load_verdicts(video_ids: Iterable[str]) -> dict[str, Verdict]:
    """Read each verdict once a request. A page that lists videos calls this first, to make one query."""
    known: dict[str, Verdict] = g.setdefault("verdicts", {})
    if wanted := set(video_ids) - known.keys():
        known.update(dict.fromkeys(wanted, Verdict()) | services().verdicts.of_videos(wanted))
    return known


def verdict_of(video_id: str) -> Verdict:
    return load_verdicts([video_id])[video_id]


def is_blurred(of: str, owner_id: str) -> bool:
    """Everything is blurred but an allowed video that no bank on trial has matched."""
    if of != "video":
        return True
    verdict = verdict_of(owner_id)
    return verdict.action != ACTION_ALLOW or verdict.trial_action > ACTION_ALLOW


def may_reveal(of: str) -> bool:
    return sessions.may(REVEALING[of])


def _of_video(video_id: str, time_s: float | None, box: Box | None) -> tuple[bytes, Box | None]:
    """Return a keyframe, and the part of it to show."""
    analysis = services().videos.analysis(video_id)
    if not analysis.keyframes:
        raise NotFound("No video with that id has keyframes.")
    view = FrameView(length_s(analysis) / 3 if time_s is None else time_s, box)
    if object_id := fields.text("object"):
        view = best_view(analysis, object_id) or view
    return services().keyframes.jpeg_at(analysis, view.time_s), view.box
