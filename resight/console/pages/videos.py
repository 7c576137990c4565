"""The pages of videos and their matches. The admin right alone shows no picture, match or evidence."""

from http import HTTPStatus
from urllib.parse import urlencode

from flask import Blueprint, Response, render_template, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import NotFound

from resight.admin.access import LOOKING, STAFF, Right
from resight.admin.audit import AuditPage
from resight.console import fields, pictures, services, sessions
from resight.console.replies import done
from resight.identifiers import unknown_video
from resight.rendering import moments
from resight.v1.analysis_pb2 import Object
from resight.v1.match_pb2 import Copy, ObjectMatch
from resight.v1.stored_pb2 import Analysis
from resight.v1.video_service_pb2 import DismissMatchesRequest, GetRelatedVideosRequest
from resight.videos.service import UNFINISHED, ListPage

LISTED, MATCHES, SHOTS, OBJECTS, HISTORY, RELATED = 30, 20, 24, 12, 10, 24
"""One page shows at most this many of each."""

blueprint = Blueprint("videos", __name__)


@blueprint.get("/videos")
def listing() -> str:
    videos, token = services().videos, fields.text("after")
    prefix, status = fields.prose("starting"), fields.text("status")
    if prefix:
        page = videos.by_id(token, LISTED, prefix=prefix)
    elif status in UNFINISHED:
        page = videos.unfinished(status, token, LISTED)
    elif status:
        raise NotFound("There is no such list of videos.")
    else:
        page = videos.newest(token, LISTED)
    pictures.load_verdicts(row.video_id for row in page.items)
    return render_template("videos.html", page=page, prefix=prefix, status=status, statuses=UNFINISHED)


@blueprint.get("/video")
def one() -> ResponseReturnValue:
    videos, video_id = services().videos, fields.identifier()
    holds = services().holds.of_video(video_id) if sessions.may(STAFF) else []
    video, history = videos.find(video_id), _history(video_id)
    if video is None and not history.records:
        raise unknown_video(video_id)
    if video is None:
        page = render_template("video_deleted.html", id=video_id, history=history, holds=holds)
        return page, HTTPStatus.NOT_FOUND
    analysis = videos.analysis(video_id)
    matches: ListPage[Copy | ObjectMatch] = ListPage((), "")
    if sessions.may(LOOKING):
        matches = videos.matches(
            video_id, fields.text("after"), MATCHES, withheld_too=sessions.may(Right.MODERATE)
        )
    pictures.load_verdicts([video_id, *(match.other_video_id for match in matches.items)])
    return render_template(
        "video.html",
        video=video,
        awaited=fields.whole_number("awaited"),
        analysis=analysis,
        matches=matches,
        holds=holds,
        history=history,
        **_contents(analysis),
    )


@blueprint.get("/video/related")
@sessions.needs(LOOKING)
def related() -> str:
    """Show what a viewer would be recommended beside a video."""
    request = GetRelatedVideosRequest(
        video_id=fields.identifier(), top=RELATED, include_similar=True, omit_thumbnails=True
    )
    found = services().lookups.get_related_videos(request)
    pictures.load_verdicts(each.video_id for each in found.videos)
    return render_template("related.html", id=request.video_id, found=found)


@blueprint.get("/video/state")
def state() -> str:
    """A video's page asks for this every few seconds, and is loaded again once the video has changed."""
    video = services().videos.find(fields.identifier())
    return (
        render_template("video_state.html", video=video, awaited=fields.whole_number("awaited"))
        if video
        else ""
    )


@blueprint.post("/video/box/<any(search, bank):use>")
@sessions.needs(LOOKING)
def use_box(use: str) -> Response:
    """Lead on to a page. A form that went straight there would hold the id, and alter its line breaks."""
    fields.box_in_frame()  # refused here, where it can be corrected
    part = {"id": fields.identifier(), "at": fields.text("at"), "box": fields.text("box")}
    return done(f"{url_for('search.form' if use == 'search' else 'banks.entry_form')}?{urlencode(part)}")


@blueprint.post("/video/delete")
@sessions.needs(Right.ADMIN)
def delete() -> Response:
    video_id = services().videos.record(fields.identifier()).video_id
    services().intake.delete(video_id, 0, sessions.caller().name)
    return done(url_for(".listing"), f"Deleted {video_id}.")


@blueprint.get("/match")
@sessions.needs(LOOKING)
def match_page() -> str:
    """Show a copy or an object match, with its two videos side by side."""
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
    pair = DismissMatchesRequest(video_id=video_id, other_video_id=other_id)
    services().lookups.dismiss_matches(pair, sessions.caller().name)
    return done(url_for(".one", id=video_id), f"Dismissed the matches with {other_id}.")


def _step_asked_for(analysis: Analysis) -> int:
    """Return the number of the keyframe that the address names, by that number or by a time."""
    step, time_s = fields.whole_number("step"), fields.number("at")
    if step is None and time_s is not None:
        return moments.nearest_step(analysis, time_s)
    return min(max(step or 0, 0), len(analysis.keyframes) - 1)


def _history(video_id: str) -> AuditPage:
    if not sessions.may(STAFF):
        return AuditPage((), "")
    return services().audit.page(video_id=video_id, page_size=HISTORY)


def _contents(analysis: Analysis) -> dict[str, object]:
    """Gather the keyframe in view, the page of shots that it lies in, and a page of the major objects."""
    if not analysis.keyframes:
        return {}
    step = _step_asked_for(analysis)
    keyframe = analysis.keyframes[step]
    first_shot = keyframe.shot - keyframe.shot % SHOTS
    majors = [found for found in analysis.objects if found.major]
    first_object = max(min(fields.whole_number("objects") or 0, len(majors) - 1), 0)
    listed = majors[first_object : first_object + OBJECTS]
    views = ((found, moments.best_view(analysis, found.object_id)) for found in listed)
    return {
        "step": step,
        "keyframe": keyframe,
        "view": moments.view_of(analysis, keyframe.time_s),
        "played_s": moments.length_s(analysis),
        "is_still": moments.step_of(analysis, moments.length_s(analysis)) == 1,
        "in_view": [
            {"box": box, "label": found.label, "faint": not found.major}
            for found, box in moments.objects_in(analysis, keyframe)
            if box[2] * box[3] < 1
        ],
        "first_shot": first_shot,
        "shots_a_page": SHOTS,
        "first_object": first_object,
        "objects_a_page": OBJECTS,
        "step_of": lambda time_s: moments.step_of(analysis, time_s),
        "majors": [(found, view) for found, view in views if view],
    }
