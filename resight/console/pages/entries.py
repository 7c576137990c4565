"""Adding an entry to a bank, an entry's page, and changes to it."""

import time
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Blueprint, Response, render_template, request, url_for
from werkzeug.datastructures import FileStorage
from werkzeug.utils import secure_filename

from resight.admin.access import STAFF
from resight.console import blurring, fields, sessions
from resight.console.replies import done
from resight.console.services import services
from resight.console.uploads import name_of, receiving, scratch_folder, take_each
from resight.console.wording import counted
from resight.errors import RequestError
from resight.moderation.banks.entries import Label
from resight.moderation.banks.jobs import Change
from resight.moderation.texts import MAX_NAME
from resight.v1.moderation_pb2 import Entry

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
    part = {
        "time_s": fields.number("at"),
        "box": fields.box_in_frame(),
        "object_id": fields.text("object") or None,
    }
    return render_template("new_entry.html", video_id=video_id, banks=services().banks.listed(), **part)


@blueprint.post("/entries/new")
@sessions.needs(STAFF)
def add() -> Response:
    with receiving(services().settings.video.limits.max_bytes) as files:
        bank = request.args.get("bank") or fields.prose("bank")
        label = Label(
            fields.prose("reason"), fields.prose("external_id"), confirmed=fields.is_ticked("confirmed")
        )
        url, since_s = url_for("banks.one", name=bank), time.time()
        if files:
            batch = take_each(files, partial(_add_file, bank, label))
            return batch.reply(url, _what_was_added(batch.taken.values(), since_s))
    if "id" not in request.args:
        raise RequestError("give a picture or a video to add")
    return done(url, _what_was_added([_add_from_video(bank, fields.identifier(), label)], since_s))


@blueprint.get("/entry")
@sessions.needs(STAFF)
def one() -> str:
    entry = services().banks.entry(fields.identifier())
    matched = services().banks.matched_videos(entry.entry_id, fields.text("after"), LISTED + 1)
    blurring.look_up(matched)
    next_token = matched[LISTED - 1] if len(matched) > LISTED else ""
    return render_template("entry.html", entry=entry, matched=matched[:LISTED], next_token=next_token)


@blueprint.post(f"/entry/<any({', '.join(CHANGES)}):change>")
@sessions.needs(STAFF)
def alter(change: Change) -> Response:
    entry = services().banks.entry(fields.identifier())
    changed = services().banks.change(change, entry.bank, [entry.entry_id], actor=sessions.caller().name)
    said = (
        f"{CHANGES[change]} {entry.name}."
        if changed
        else f"Nothing was changed: {entry.name} was so already."
    )
    place = {name: fields.text(name) or None for name in ("find", "order", "after")}
    return done(url_for("banks.one", name=entry.bank, **place), said)  # type: ignore[arg-type]


def _what_was_added(entries: Collection[Entry], since_s: float) -> str:
    """Adding what a bank holds already makes no new entry: it returns the earlier one, enabled."""
    distinct = {entry.entry_id: entry for entry in entries}.values()
    earlier = [entry.name for entry in distinct if entry.added_at.ToNanoseconds() < since_s * 1e9]
    said = "Nothing was added."
    if added := len(distinct) - len(earlier):
        said = f"Added {counted(added, 'entry', 'entries')}. Earlier uploads are being checked."
    return f"{said} Already in the bank, and enabled: {', '.join(earlier)}." if earlier else said


def _add_file(bank: str, label: Label, file: FileStorage) -> Entry:
    name, actor = name_of(file)[-MAX_NAME:], sessions.caller().name
    with TemporaryDirectory(prefix="resight-", dir=scratch_folder()) as folder:
        # Only its extension matters: that tells a damaged picture from a damaged video.
        file.save(path := Path(folder, f"file{Path(secure_filename(name)).suffix[:16]}"))
        return services().banks.add.file(bank, path, replace(label, name=name), fields.box(), actor=actor)


def _add_from_video(bank: str, video_id: str, label: Label) -> Entry:
    adding, actor = services().banks.add, sessions.caller().name
    if object_id := fields.text("object"):
        return adding.object(bank, video_id, object_id, label, actor=actor)
    if (time_s := fields.number("at")) is not None:
        return adding.moment(bank, video_id, time_s, label, fields.box(), actor=actor)
    return adding.video(bank, video_id, label, actor=actor)
