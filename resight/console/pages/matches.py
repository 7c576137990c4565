"""A copy or an object match, with its two videos side by side."""

from flask import Blueprint, Response, render_template, url_for
from werkzeug.exceptions import NotFound

from resight.admin.access import LOOKING, Right
from resight.console import fields, sessions
from resight.console.replies import done
from resight.console.services import services
from resight.matches.dismissals import dismiss_matches
from resight.rendering import moments
from resight.v1.analysis_pb2 import Object
from resight.v1.match_pb2 import Copy

blueprint = Blueprint("matches", __name__)


@blueprint.get("/match")
@sessions.needs(LOOKING)
def one() -> str:
    videos, video_id, step = services().videos, fields.identifier(), fields.whole_number("step")
    match = videos.match(video_id, fields.identifier("match"), withheld_too=sessions.may(Right.MODERATE))
    if match is None:
        raise NotFound("This match is gone: it was dismissed, or one of its videos was replaced or deleted.")
    ours, theirs = videos.analysis(video_id), videos.analysis(match.other_video_id)
    if isinstance(match, Copy):
        moment = moments.matched_frames(ours, match.segments, (), theirs, step)
    else:
        found = next((each for each in ours.objects if each.object_id == match.object_id), Object())
        view = moments.best_view(theirs, match.other_object_id)
        moment = moments.matched_frames(ours, *moments.segments_and_boxes_of(found), view, step)
    return render_template("match.html", video_id=video_id, match=match, moment=moment)


@blueprint.post("/match/dismiss")
@sessions.needs(Right.MODERATE)
def dismiss_pair() -> Response:
    video_id, other_id = fields.identifier(), fields.identifier("other")
    dismiss_matches(services().stores.catalog, video_id, other_id, sessions.caller().name)
    return done(url_for("videos.one", id=video_id), f"Dismissed the matches with {other_id}.")
