"""Search by a dropped picture, by a box on a stored frame, or by words."""

import time

from flask import Blueprint, render_template, request

from resight.admin.access import LOOKING, STAFF, Right
from resight.console import fields, guards, pictures, services, sessions
from resight.console.uploads import receiving
from resight.errors import BusyError, PictureError, RequestError
from resight.search.scopes import Scope
from resight.v1.search_pb2 import Sightings

TOP = 60
CHANCE_SCORE = 0.1
"""A search names the best place in every video that it examines. Chance alone scores up to this."""

blueprint = Blueprint("search", __name__)


@blueprint.get("/search")
@sessions.needs(LOOKING)
def form() -> str:
    """With a frame or words in its address it searches too, unless another site's link led here."""
    found, refusal = None, ""
    if ((words := fields.prose("words")) or "id" in request.args) and not guards.is_from_elsewhere():
        try:
            found = _search(words or _frame())
        except (PictureError, BusyError, RequestError) as error:
            refusal = str(error)
    return _page(found, refusal)


@blueprint.post("/search")
@sessions.needs(LOOKING)
def submit() -> str:
    with receiving(services().settings.search.example.max_bytes) as files:
        if not files and "id" not in request.args:
            raise RequestError("give a picture to search for")
        picture = files[0].read() if files else _frame()
    return _page(_search(picture))


def _frame() -> bytes:
    video_id = services().videos.record(fields.identifier()).video_id
    return services().searcher.read_moment(video_id, fields.number("at") or 0)


def _search(example: bytes | str) -> Sightings:
    scope, box = Scope(include_private=sessions.may(Right.MODERATE)), fields.box()
    limit_s = services().settings.search.serving.limit_s
    with services().search_slots.take(limit_s):
        deadline = time.monotonic() + limit_s
        if isinstance(example, str):
            return services().word_searcher.search(example, scope, TOP, deadline)
        return services().searcher.search(example, box, scope, TOP, deadline)


def _page(found: Sightings | None, refusal: str = "") -> str:
    video_id = fields.identifier() if "id" in request.args else None
    hits = [hit for hit in (found.hits if found else ()) if hit.confident or hit.score > CHANCE_SCORE]
    pictures.load_verdicts(hit.video_id for hit in (found.hits if found else ()))
    return render_template(
        "search.html",
        found=found,
        hits=hits,
        refusal=refusal,
        words=fields.prose("words"),
        video_id=video_id,
        time_s=fields.number("at") or 0,
        banks=services().banks.listed() if sessions.may(STAFF) else (),
    )
