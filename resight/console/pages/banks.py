"""The pages of banks and their entries."""

import time
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Blueprint, Response, render_template, request, url_for
from werkzeug.datastructures import FileStorage
from werkzeug.utils import secure_filename

from resight.admin.access import POLICY, STAFF
from resight.console import fields, pictures, services, sessions
from resight.console.replies import done
from resight.console.uploads import name_of, receiving, scratch_folder, take_each
from resight.errors import RequestError
from resight.moderation.texts import MAX_NAME, Change, Label
from resight.rendering.wording import counted
from resight.v1.moderation_pb2 import Entry

LISTED = 30
CHANGES: dict[Change, str] = {
    "enable": "Enabled",
    "disable": "Disabled",
    "confirm": "Confirmed",
    "remove": "Removed",
}
MATCHED_VIDEOS = 24

blueprint = Blueprint("banks", __name__)


@blueprint.get("/banks")
@sessions.needs(STAFF)
def listing() -> str:
    return render_template("banks.html", banks=services().banks.listed())


@blueprint.post("/banks")
@sessions.needs(POLICY)
def create() -> Response:
    action = fields.choice("action", ("review", "block", "allow"))
    bank = services().banks.create(
        fields.prose("name"), action, trial=fields.is_ticked("trial"), actor=sessions.caller().name
    )
    return done(url_for(".one", name=bank.name), f"Created the bank {bank.name}.")


@blueprint.get("/bank")
@sessions.needs(STAFF)
def one() -> str:
    banks, sought = services().banks, fields.prose("find")
    bank, by_name = banks.get(fields.identifier("name")), fields.text("order") == "name"
    entries, next_token = banks.page(
        bank.name,
        order="name" if by_name else "newest",
        containing=sought,
        token=fields.text("after"),
        size=LISTED,
    )
    return render_template(
        "bank.html", bank=bank, entries=entries, next_token=next_token, sought=sought, by_name=by_name
    )


@blueprint.post("/bank")
@sessions.needs(POLICY)
def update() -> Response:
    if not (version := fields.whole_number("version")):
        raise RequestError("a change needs the version of the bank that it was made on")
    bank = services().banks.update(
        fields.identifier("name"),
        fields.choice("action", ("review", "block")) if fields.text("action") else None,
        fields.is_ticked("trial"),
        version,
        actor=sessions.caller().name,
    )
    return done(url_for(".one", name=bank.name), "Saved. The verdicts will follow.")


@blueprint.post("/bank/remove")
@sessions.needs(POLICY)
def remove() -> Response:
    name = fields.identifier("name")
    services().banks.remove(name, actor=sessions.caller().name)
    return done(url_for(".listing"), f"Removed the bank {name}. Its verdicts are being withdrawn.")


@blueprint.get("/entries/new")
@sessions.needs(STAFF)
def entry_form() -> str:
    """Offer to add a stored video: all of it, one of its objects, or a frame or a box in one."""
    video_id = services().videos.record(fields.identifier()).video_id
    part = {
        "time_s": fields.number("at"),
        "box": fields.box_in_frame(),
        "object_id": fields.text("object") or None,
    }
    return render_template("new_entry.html", video_id=video_id, banks=services().banks.listed(), **part)


@blueprint.post("/entries/new")
@sessions.needs(STAFF)
def add_entry() -> Response:
    with receiving(services().settings.video.limits.max_bytes) as files:
        bank = request.args.get("bank") or fields.prose("bank")
        label = fields.label()
        url, since_s = url_for(".one", name=bank), time.time()
        if files:
            batch = take_each(files, partial(_add_file, bank, label))
            return batch.reply(url, _what_was_added(batch.taken.values(), since_s))
    if "text" in request.form:
        entry = services().banks.add.text(bank, fields.prose("text"), label, actor=sessions.caller().name)
        return done(url, _what_was_added([entry], since_s))
    if "id" not in request.args:
        raise RequestError("give a picture or a video to add")
    return done(url, _what_was_added([_add_from_video(bank, fields.identifier(), label)], since_s))


@blueprint.get("/entry")
@sessions.needs(STAFF)
def entry_page() -> str:
    entry = services().banks.entry(fields.identifier())
    matched = services().banks.matched_videos(entry.entry_id, fields.text("after"), MATCHED_VIDEOS + 1)
    pictures.load_verdicts(matched)
    next_token = matched[MATCHED_VIDEOS - 1] if len(matched) > MATCHED_VIDEOS else ""
    return render_template("entry.html", entry=entry, matched=matched[:MATCHED_VIDEOS], next_token=next_token)


@blueprint.post(f"/entry/<any({', '.join(CHANGES)}):change>")
@sessions.needs(STAFF)
def change_entry(change: Change) -> Response:
    entry = services().banks.entry(fields.identifier())
    changed = services().banks.change(change, entry.bank, [entry.entry_id], actor=sessions.caller().name)
    said = (
        f"{CHANGES[change]} {entry.name}."
        if changed
        else f"Nothing was changed: {entry.name} was so already."
    )
    place = {name: fields.text(name) or None for name in ("find", "order", "after")}
    return done(url_for(".one", name=entry.bank, **place), said)  # type: ignore[arg-type]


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
        label, sound = replace(label, name=name), fields.is_ticked("sound")
        return services().banks.add.file(bank, path, label, fields.box(), sound=sound, actor=actor)


def _add_from_video(bank: str, video_id: str, label: Label) -> Entry:
    adder, actor = services().banks.add, sessions.caller().name
    if object_id := fields.text("object"):
        return adder.object(bank, video_id, object_id, label, actor=actor)
    if (time_s := fields.number("at")) is not None:
        return adder.moment(bank, video_id, time_s, label, fields.box(), actor=actor)
    if fields.is_ticked("sound"):
        return adder.sound(bank, video_id, label, actor=actor)
    return adder.video(bank, video_id, label, actor=actor)
