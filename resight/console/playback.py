"""Serves a stretch of a video with its sound. Nothing can blur that, so only a moderator may ask."""

from flask import Blueprint, Response

from resight.admin.access import Right
from resight.console import fields, services, sessions
from resight.video.results import Excerpt

blueprint = Blueprint("playback", __name__)


@blueprint.get("/clip")
@sessions.needs(Right.MODERATE)
def clip() -> Response:
    video = services().videos.record(fields.identifier())
    excerpt = Excerpt(fields.number("from") or 0, fields.number("to") or 0, fields.text("track"))
    return Response(services().playback.clip(video, excerpt), mimetype="video/mp4")
