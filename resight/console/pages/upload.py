"""Uploads from the browser."""

from collections.abc import Sequence
from functools import partial

from flask import Blueprint, Response, render_template, url_for
from werkzeug.datastructures import FileStorage

from resight.console import fields, sessions
from resight.console.files import name_of, receiving, size_of
from resight.console.replies import done
from resight.console.services import services
from resight.console.wording import counted
from resight.operations.access import LOOKING, Right
from resight.operations.faults import RequestError
from resight.operations.names import checked_id
from resight.v1.upload_pb2 import VISIBILITY_PRIVATE, Upload

CHUNK_BYTES = 1 << 20

blueprint = Blueprint("upload", __name__)


@blueprint.get("/upload")
@sessions.needs(Right.ADMIN)
def form() -> str:
    return render_template("upload.html", max_bytes=services().settings.video.limits.max_bytes)


@blueprint.post("/upload")
@sessions.needs(Right.ADMIN)
def submit() -> Response:
    with receiving(services().settings.video.limits.max_bytes) as files:
        video_ids = _ids_for(files)
        for video_id, file in zip(video_ids, files, strict=True):
            upload = Upload(video_id=video_id, uploader_id=fields.prose("uploader"))
            if fields.is_ticked("private"):
                upload.visibility = VISIBILITY_PRIVATE
            services().intake.submit_bytes(upload, size_of(file), iter(partial(file.read, CHUNK_BYTES), b""))
    has_page = len(files) == 1 and sessions.may(LOOKING)
    url = url_for("videos.one", id=video_ids[0]) if has_page else url_for("pipeline.state")
    return done(url, f"Queued {counted(len(files), 'video')}.")


def _ids_for(files: Sequence[FileStorage]) -> list[str]:
    """Check every file before any is queued, so that a refused form can be sent again whole."""
    typed = fields.prose("id")
    if not files:
        raise RequestError("give a video to upload")
    if typed and len(files) > 1:
        raise RequestError("an id names one video: leave it empty to upload several")
    video_ids = [checked_id(typed or name_of(file), "the id") for file in files]
    for video_id, file in zip(video_ids, files, strict=True):
        if not size_of(file):
            raise RequestError(f"the file {name_of(file)} is empty")
        if video_ids.count(video_id) > 1:
            raise RequestError(f"the name {video_id} belongs to two of these files: upload each with an id")
        if services().videos.exists(video_id) and not fields.is_ticked("replace"):
            raise RequestError(f"the id {video_id} is taken: give another, or tick Replace")
    return video_ids
