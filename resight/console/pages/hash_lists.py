"""The page that imports lists of hashes into a bank, and the bank's export."""

from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Blueprint, Response, render_template, url_for

from resight.admin.access import STAFF
from resight.console import fields, replies, services, sessions
from resight.console.uploads import name_of, receiving, scratch_folder
from resight.errors import RequestError
from resight.moderation.texts import Label
from resight.rendering.wording import counted
from resight.v1.moderation_service_pb2 import Addition

NAMED_LINES = 10

blueprint = Blueprint("hash_lists", __name__)


@blueprint.get("/bank/import")
@sessions.needs(STAFF)
def import_form() -> str:
    return render_template("hash_import.html", bank=services().banks.get(fields.identifier("name")))


@blueprint.post("/bank/import")
@sessions.needs(STAFF)
def import_lists() -> Response:
    bank = services().banks.get(fields.identifier("name")).name
    with (
        receiving(services().settings.video.limits.max_bytes) as files,
        TemporaryDirectory(prefix="resight-", dir=scratch_folder()) as folder,
    ):
        if not files:
            raise RequestError("give a list of hashes to import")
        saved = [(name_of(file), Path(folder, str(number))) for number, file in enumerate(files)]
        for file, (_, path) in zip(files, saved, strict=True):
            file.save(path)
        label = Label(fields.prose("reason"), confirmed=fields.is_ticked("confirmed"))
        prune = fields.is_ticked("prune")
        additions = services().banks.hash_lists.import_files(
            bank, saved, label, prune=prune, actor=sessions.caller().name
        )
    told = [line for each in additions for line in _report(each)]
    if not any(each.error or each.hashes.bad_line_count for each in additions):
        return replies.done(url_for("banks.one", name=bank), " ".join(told))
    told += ["Nothing was removed."] if prune else []
    taken = [number for number, each in enumerate(additions) if not each.error]
    status = HTTPStatus.MULTI_STATUS if taken else HTTPStatus.BAD_REQUEST
    return replies.refuse(status, "\n".join(told), taken=taken)


@blueprint.get("/bank/hashes.csv")
@sessions.needs(STAFF)
def export() -> Response:
    lines = services().banks.hash_lists.export(fields.identifier("name"))
    return replies.download(lines, "resight-hashes.csv", "text/csv")


def _report(addition: Addition) -> list[str]:
    if addition.error:
        return [f"Refused {addition.source}: {addition.error}."]
    did = addition.hashes
    others = {
        "updated": did.updated,
        "unchanged": did.unchanged,
        "set aside": did.set_aside,
        "removed": did.removed,
        "unreadable": did.bad_line_count,
    }
    counts = [f"{count:,} {word}" for word, count in others.items() if count]
    summary = ", ".join([f"{counted(did.added, 'hash', 'hashes')} added", *counts])
    bad_lines = (f"Line {each.line}: {each.cause}." for each in did.bad_lines[:NAMED_LINES])
    return [f"{addition.source}: {summary}.", *bad_lines]
