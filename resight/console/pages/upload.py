"""Uploads from the browser."""

from functools import partial

from flask import Blueprint, Response, render_template, url_for
from werkzeug.datastructures import FileStorage

from resight.admin.access import Right
from resight.console import fields, services, sessions
from resight.console.uploads import name_of, receiving, size_of, take_each
from resight.errors import RequestError
from resight.identifiers import checked_id
from resight.rendering.wording import counted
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
        if not files:
            raise RequestError("give a video or a picture to upload")
        if fields.prose("id") and len(files) > 1:
            raise RequestError("an id names one video: leave it empty to upload several")
        revisions: dict[str, int] = {}
        batch = take_each(files, partial(_queue, revisions))
    url = url_for("pipeline.state")
    if len(revisions) == 1:
        [(video_id, revision)] = revisions.items()
        url = url_for("videos.one", id=video_id, awaited=revision)
    return batch.reply(url, f"Queued {counted(len(revisions), 'file')}.")


def _queue(revisions: dict[str, int], file: FileStorage) -> None:
    """Add the file's id and revision to those that this form has queued so far."""
    video_id = checked_id(fields.prose("id") or name_of(file), "the id")
    if not size_of(file):
        raise RequestError(f"the file {name_of(file)} is empty")
    if video_id in revisions:
        raise RequestError(f"the name {video_id} belongs to two of these files: upload this one with an id")
    if services().videos.exists(video_id) and not fields.is_ticked("replace"):
        raise RequestError(f"the id {video_id} is taken: give another, or tick Replace")
    upload = Upload(video_id=video_id, uploader_id=fields.prose("uploader"))
    if fields.is_ticked("private"):
        upload.visibility = VISIBILITY_PRIVATE
    chunks = iter(partial(file.read, CHUNK_BYTES), b"")
    revisions[video_id] = services().intake.submit_bytes(
        upload, size_of(file), chunks, sessions.caller().name
    )
