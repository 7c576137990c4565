"""Stills from stored keyframes. A still is blurred unless its address asks for it clear."""

from flask import Blueprint, Response
from werkzeug.exceptions import NotFound

from resight.console import fields, guards, sessions
from resight.console.services import services
from resight.operations.access import Right
from resight.operations.viewing.moments import View, best_view
from resight.operations.viewing.stills import still
from resight.storage.keyframes import nearest_keyframe, read_keyframes

SMALL_SIDE, LARGE_SIDE = 400, 1600

blueprint = Blueprint("pictures", __name__)
blueprint.before_request(guards.refuse_links)


@blueprint.app_template_global()
def is_blurred(of: str, owner_id: str) -> bool:
    return True


@blueprint.app_template_global()
def may_reveal(of: str) -> bool:
    return True


@blueprint.get("/picture")
@sessions.needs(Right.READ | Right.MODERATE)
def picture() -> Response:
    analysis = services().videos.analysis(fields.identifier())
    if not analysis.keyframes:
        raise NotFound("There are no keyframes under that id.")
    time_s = fields.number("at")
    view = View(analysis.media.duration_s / 3 if time_s is None else time_s, fields.box())
    if object_id := fields.text("object"):
        view = best_view(analysis, object_id) or view
    jpeg = next(read_keyframes(services().stores.blobs, [nearest_keyframe(analysis, view.time_s)]))
    side = LARGE_SIDE if fields.is_ticked("large") else SMALL_SIDE
    return Response(still(jpeg, side, view.box, not fields.is_ticked("clear")), mimetype="image/jpeg")
