"""Stills from stored keyframes. A still is blurred unless its address asks for it clear."""

from flask import Blueprint, Response
from werkzeug.exceptions import NotFound

from resight.admin.access import LOOKING
from resight.console import blurring, fields, sessions
from resight.console.services import services
from resight.rendering.moments import FrameView, best_view
from resight.rendering.stills import still
from resight.storage.catalog.analyses import played_s
from resight.storage.packs import nearest_keyframe, read_keyframes
from resight.vision.instance_search.example_files import Box

SMALL_SIDE, LARGE_SIDE = 400, 1600

blueprint = Blueprint("pictures", __name__)


@blueprint.get("/picture/<any(video, entry, hold):of>")
def picture(of: str) -> Response:
    owner_id, time_s, box = fields.identifier(), fields.number("at"), fields.box()
    is_clear, caller = fields.is_ticked("clear"), sessions.caller()
    caller.require(LOOKING if of == "video" else blurring.REVEALING[of], "this picture")
    if is_clear and not blurring.may_reveal(of) and blurring.is_blurred(of, owner_id):
        caller.require(blurring.REVEALING[of], "a picture under review")

    if of == "entry":
        jpeg = services().banks.frame(owner_id, time_s)
    elif of == "hold":
        jpeg = services().holds.frame(owner_id, time_s or 0)
    else:
        jpeg, box = _of_video(owner_id, time_s, box)
    side = LARGE_SIDE if fields.is_ticked("large") else SMALL_SIDE
    return Response(still(jpeg, side, box, blurred=not is_clear), mimetype="image/jpeg")


def _of_video(video_id: str, time_s: float | None, box: Box | None) -> tuple[bytes, Box | None]:
    """A keyframe, and the part of it to show."""
    analysis = services().videos.analysis(video_id)
    if not analysis.keyframes:
        raise NotFound("No video with that id has keyframes.")
    view = FrameView(played_s(analysis.media) / 3 if time_s is None else time_s, box)
    if object_id := fields.text("object"):
        view = best_view(analysis, object_id) or view
    return next(read_keyframes(services().stores.blobs, [nearest_keyframe(analysis, view.time_s)])), view.box
