"""The audit, and its exports."""

from flask import Blueprint, Response, render_template

from resight.admin.access import STAFF
from resight.admin.audit import as_csv
from resight.console import fields, replies, services, sessions
from resight.json_form import as_json_lines

LISTED = 50
EXPORTS = {"csv": (as_csv, "text/csv"), "jsonl": (as_json_lines, "application/x-ndjson")}

blueprint = Blueprint("audit", __name__)


@blueprint.get("/audit")
@sessions.needs(STAFF)
def listing() -> str:
    subject, actor = fields.text("subject"), fields.text("actor")
    page = services().audit.page(
        subject=subject, actor=actor, page_size=LISTED, page_token=fields.text("after")
    )
    return render_template("audit.html", page=page, subject=subject, actor=actor)


@blueprint.get("/audit.<any(csv, jsonl):form>")
@sessions.needs(STAFF)
def export(form: str) -> Response:
    write, mimetype = EXPORTS[form]
    records = services().audit.records(subject=fields.text("subject"), actor=fields.text("actor"))
    return replies.download(write(records), f"resight-audit.{form}", mimetype)
