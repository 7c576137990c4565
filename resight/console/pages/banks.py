"""Banks, and each one's list of entries."""

from flask import Blueprint, Response, render_template, url_for

from resight.console import fields, sessions
from resight.console.replies import done
from resight.console.services import services
from resight.operations.access import POLICY, STAFF
from resight.operations.faults import UnknownBankError
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK, ACTION_REVIEW, ACTION_UNSPECIFIED, Action

ACTIONS = {"review": ACTION_REVIEW, "block": ACTION_BLOCK, "allow": ACTION_ALLOW}
LISTED = 30

blueprint = Blueprint("banks", __name__)


@blueprint.get("/banks")
@sessions.needs(STAFF)
def listing() -> str:
    return render_template("banks.html", banks=services().banks.listed())


@blueprint.post("/banks")
@sessions.needs(POLICY)
def create() -> Response:
    actor, name = sessions.caller().name, fields.prose("name")
    bank = services().banks.create(actor, name, _action(), fields.is_ticked("trial"))
    return done(url_for(".one", name=bank.name), f"Created the bank {bank.name}.")


@blueprint.get("/bank")
@sessions.needs(STAFF)
def one() -> str:
    banks, sought = services().banks, fields.prose("find")
    bank = banks.get(fields.identifier("name"))
    if sought:
        try:
            entries = list(map(banks.entry, banks.find(bank.name, sought, namesakes=True)[:LISTED]))
        except UnknownBankError:
            entries = []
    else:
        entries = banks.entries(bank.name, fields.text("after"), LISTED + 1)
    next_token = entries[LISTED - 1].entry_id if len(entries) > LISTED else ""
    return render_template(
        "bank.html", bank=bank, entries=entries[:LISTED], next_token=next_token, sought=sought
    )


@blueprint.post("/bank")
@sessions.needs(POLICY)
def update() -> Response:
    actor, name = sessions.caller().name, fields.identifier("name")
    bank = services().banks.update(actor, name, _action(), fields.is_ticked("trial"))
    return done(url_for(".one", name=bank.name), "Saved. The verdicts will follow.")


@blueprint.post("/bank/remove")
@sessions.needs(POLICY)
def remove() -> Response:
    name = fields.identifier("name")
    services().banks.remove(sessions.caller().name, name)
    return done(url_for(".listing"), f"Removed the bank {name}. Its verdicts are being withdrawn.")


def _action() -> Action.ValueType:
    return ACTIONS.get(fields.text("action"), ACTION_UNSPECIFIED)
