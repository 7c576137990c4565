"""Puts the console together: its guards, its pages, and what templates may call."""

from flask import Flask, redirect, url_for
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined

from resight.admin.access import LOOKING, POLICY, STAFF, Right
from resight.console import blurring, guards, replies, sessions, wording
from resight.console.pages import (
    audit,
    banks,
    entries,
    holds,
    matches,
    pictures,
    pipeline,
    review,
    search,
    upload,
    videos,
)
from resight.console.services import Services
from resight.console.uploads import SpoolingRequest
from resight.v1.moderation_pb2 import ACTION_ALLOW

PARTS = sessions, review, videos, matches, pictures, search, banks, entries, upload, pipeline, holds, audit
FORM_BYTES = 1 << 20
"""Of a form without files. Those that take files raise it, once the caller's right is checked."""
STATIC_AGE_S = 300
"""How long browsers keep styles and scripts. Longer saves requests, and leaves old ones after an upgrade."""


def make_app(services: Services) -> Flask:
    app = Flask(__name__)
    app.extensions["resight"] = services
    app.request_class = SpoolingRequest
    app.config.update(MAX_CONTENT_LENGTH=FORM_BYTES, SEND_FILE_MAX_AGE_DEFAULT=STATIC_AGE_S)
    app.wsgi_app = sessions.under_session_paths(app.wsgi_app)  # type: ignore[assignment]
    for check in (guards.check_host, guards.check_site, sessions.identify):
        app.before_request(check)
    app.after_request(guards.add_headers)
    app.register_error_handler(Exception, replies.tell_fault)

    app.add_url_rule("/", "home", _home)
    for part in PARTS:
        app.register_blueprint(part.blueprint)

    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(wording.FILTERS)
    app.jinja_env.tests["unsettled"] = lambda entry: entry.HasField("progress")
    app.jinja_env.globals.update(
        Right.__members__, LOOKING=LOOKING, STAFF=STAFF, POLICY=POLICY, ACTION_ALLOW=ACTION_ALLOW
    )
    for helper in (
        sessions.may,
        guards.is_from_elsewhere,
        wording.here,
        blurring.verdict_of,
        blurring.is_blurred,
        blurring.may_reveal,
    ):
        app.add_template_global(helper)
    return app


def _home() -> ResponseReturnValue:
    if sessions.may(Right.MODERATE):
        return redirect(url_for("review.cases"))
    return redirect(url_for("videos.listing"))
