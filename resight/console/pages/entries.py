"""Adding an entry to a bank, an entry's page, and changes to it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Blueprint, Response, render_template, request, url_for
from werkzeug.datastructures import FileStorage
from werkzeug.utils import secure_filename

from resight.console import fields, sessions, standing
from resight.console.files import name_of, receiving, scratch_folder
from resight.console.replies import done
from resight.console.services import services
from resight.console.wording import counted
from resight.errors import PictureError, VideoError
from resight.operations.access import STAFF
from resight.operations.faults import RequestError
from resight.operations.moderation import Change, Label
from resight.operations.moderation.texts import MAX_NAME

CHANGES: dict[Change, str] = {
    "enable": "Enabled",
    "disable": "Disabled",
    "confirm": "Confirmed",
    "remove": "Removed",
}
LISTED = 24

blueprint = Blueprint("entries", __name__)


@blueprint.get("/entries/new")
@sessions.needs(STAFF)
def form() -> str:
    """For a stored video: all of it, one of its objects, or a frame or a box in one."""
    video_id = services().videos.record(fields.identifier()).video_id
    part = {"time_s": fields.number("at"), "box": fields.box(), "object_id": fields.text("object") or None}
    return render_template("new_entry.html", video_id=video_id, banks=services().banks.listed(), **part)


@blueprint.post("/entries/new")
@sessions.needs(STAFF)
def add() -> Response:
    with receiving(services().settings.video.limits.max_bytes) as files:
        bank = request.args.get("bank") or fields.prose("bank")
        label = Label(
            fields.prose("reason"), fields.prose("external_id"), confirmed=fields.is_ticked("confirmed")
        )
        if files:
            _add_files(bank, files, label)
        elif "id" in request.args:
            _add_from_video(bank, fields.identifier(), label)
        else:
            raise RequestError("give a picture or a video to add")
    said = f"Added {counted(len(files) or 1, 'entry', 'entries')}. Earlier uploads are being checked."
    return done(url_for("banks.one", name=bank), said)


@blueprint.get("/entry")
@sessions.needs(STAFF)
def one() -> str:
    entry = services().banks.entry(fields.identifier())
    matched = services().banks.matched_videos(entry.entry_id, fields.text("after"), LISTED + 1)
    standing.look_up(matched)
    next_token = matched[LISTED - 1] if len(matched) > LISTED else ""
    return render_template("entry.html", entry=entry, matched=matched[:LISTED], next_token=next_token)


@blueprint.post(f"/entry/<any({', '.join(CHANGES)}):change>")
@sessions.needs(STAFF)
def alter(change: Change) -> Response:
    entry = services().banks.entry(fields.identifier())
    changed = services().banks.change(sessions.caller().name, change, entry.bank, [entry.entry_id])
    said = (
        f"{CHANGES[change]} {entry.name}."
        if changed
        else f"Nothing was changed: {entry.name} was so already."
    )
    return done(url_for("banks.one", name=entry.bank, after=fields.text("after") or None), said)


def _add_files(bank: str, files: Sequence[FileStorage], label: Label) -> None:
    for added, file in enumerate(files):
        name = name_of(file)[-MAX_NAME:]
        with TemporaryDirectory(prefix="resight-", dir=scratch_folder()) as folder:
            # Only its extension matters: that tells a damaged picture from a damaged video.
            file.save(path := Path(folder, f"file{Path(secure_filename(name)).suffix[:16]}"))
            try:
                services().banks.add.file(
                    sessions.caller().name, bank, path, replace(label, name=name), fields.box()
                )
            except (PictureError, VideoError) as error:
                before = f", though the {counted(added, 'file')} before it went in" if added else ""
                raise RequestError(f"the file {name} was refused{before}: {error}") from error


def _add_from_video(bank: str, video_id: str, label: Label) -> None:
    adding, actor = services().banks.add, sessions.caller().name
    if object_id := fields.text("object"):
        adding.object(actor, bank, video_id, object_id, label)
    elif (time_s := fields.number("at")) is not None:
        adding.moment(actor, bank, video_id, time_s, label, fields.box())
    else:
        adding.video(actor, bank, video_id, label)
