"""Banks, and each one's list of entries."""

from flask import Blueprint, Response, render_template, url_for

from resight.admin.access import POLICY, STAFF
from resight.console import fields, sessions
from resight.console.replies import done
from resight.console.services import services
from resight.errors import RequestError

LISTED = 30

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
