"""Previews and adds descriptions and classifiers, and changes what a description learns from."""

import time
from functools import partial

from flask import Blueprint, Response, render_template, url_for
from werkzeug.datastructures import FileStorage

from resight.admin.access import POLICY, STAFF, Right
from resight.console import fields, guards, pictures, services, sessions
from resight.console.replies import done
from resight.console.uploads import name_of, receiving, take_each
from resight.errors import BusyError, RequestError
from resight.moderation.texts import MAX_NAME
from resight.rendering.wording import counted
from resight.v1.moderation_pb2 import Entry
from resight.v1.recognition_pb2 import Classifier, Example

blueprint = Blueprint("descriptions", __name__)


@blueprint.app_template_global()
def examples_of(entry: Entry) -> list[Example]:
    listed = services().examples.listed(entry.entry_id)
    pictures.load_verdicts(each.video_id for each in listed if each.video_id)
    return listed


@blueprint.get("/description")
@sessions.needs(Right.MODERATE)
def preview() -> str:
    """Show what a description would flag, unless another site's link led here, and offer to add it."""
    words, found, refusal = fields.prose("words"), None, ""
    if words and not guards.is_from_elsewhere():
        limit_s = services().settings.search.serving.limit_s
        try:
            with services().search_slots.take(limit_s):
                found = services().word_searcher.preview(words, time.monotonic() + limit_s)
            pictures.load_verdicts(hit.video_id for hit in (*found.best, *found.borderline))
        except (BusyError, RequestError) as error:
            refusal = str(error)
    banks = sorted(services().banks.listed(), key=lambda bank: bank.name != fields.prose("bank"))
    return render_template("description.html", words=words, found=found, refusal=refusal, banks=banks)


@blueprint.post("/description")
@sessions.needs(STAFF)
def add() -> Response:
    adder, actor = services().banks.add, sessions.caller().name
    return _added(adder.description(fields.prose("bank"), fields.prose("words"), fields.label(), actor=actor))


@blueprint.post("/classifier")
@sessions.needs(POLICY)
def add_classifier() -> Response:
    choice = Classifier(
        model=fields.prose("model"), label=fields.prose("label"), threshold=fields.number("threshold")
    )
    return _added(
        services().banks.add.classifier(
            fields.prose("bank"), choice, fields.label(), actor=sessions.caller().name
        )
    )


@blueprint.post("/entry/examples")
@sessions.needs(STAFF)
def teach() -> Response:
    entry_id = services().banks.entry(fields.identifier()).entry_id
    with receiving(services().settings.search.example.max_bytes) as files:
        if not files:
            raise RequestError("give a picture to learn from")
        batch = take_each(files, partial(_teach, entry_id, fields.choice("shows", ("yes", "no")) == "yes"))
    said = f"Added {counted(len(batch.taken), 'example')}. Undecided verdicts will follow."
    return batch.reply(url_for("banks.entry_page", id=entry_id), said)


@blueprint.post("/entry/examples/forget")
@sessions.needs(STAFF)
def forget() -> Response:
    entry_id, example_id = fields.identifier(), fields.text("example")
    count = services().examples.forget(
        entry_id, [example_id] if example_id else None, actor=sessions.caller().name
    )
    said = f"Forgot {counted(count, 'example')}. Undecided verdicts will follow."
    return done(url_for("banks.entry_page", id=entry_id), said)


def _teach(entry_id: str, positive: bool, file: FileStorage) -> Example:
    name, actor = name_of(file)[-MAX_NAME:], sessions.caller().name
    return services().examples.add(entry_id, file.read(), positive=positive, name=name, actor=actor)


def _added(entry: Entry) -> Response:
    said = f"{entry.name} is in the bank {entry.bank}. Earlier uploads are being checked."
    return done(url_for("banks.entry_page", id=entry.entry_id), said)
