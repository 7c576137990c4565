"""The review queue and the lists of verdicts, with one case open beside them."""

from collections.abc import Sequence

from flask import Blueprint, Response, render_template, request, url_for
from werkzeug.exceptions import NotFound

from resight.console import fields, sessions, standing
from resight.console.replies import done
from resight.console.services import services
from resight.console.wording import FILTERS
from resight.operations.access import Right
from resight.operations.faults import RequestError
from resight.operations.viewing.backlog import COUNTED_UP_TO
from resight.operations.viewing.cases import evidence_moment
from resight.storage.catalog.moderation.cases import View
from resight.storage.catalog.moderation.rules import outcome
from resight.v1.moderation_pb2 import (
    RULING_CONFIRM,
    RULING_OVERTURN,
    Entry,
    Ruling,
    Verdict,
)

LISTS: dict[View, str] = {"open": "Queue", "block": "Blocked", "decided": "Decided"}
RULINGS = {"confirm": RULING_CONFIRM, "overturn": RULING_OVERTURN}
LISTED, SAMPLED = 30, 12
"""Cases on a page, and a held entry's videos."""

Case = Verdict | Entry

blueprint = Blueprint("review", __name__)


@blueprint.get("/review")
@sessions.needs(Right.MODERATE)
def cases() -> str:
    view, verdicts, token = _view(), services().verdicts, fields.text("after")
    page, next_token = verdicts.page(view, token, LISTED)
    standing.look_up(verdict.video_id for verdict in page)
    listed: list[Case] = [*(services().banks.held(LISTED) if view == "open" and not token else ()), *page]
    case = _asked_for() or next(iter(listed), None)
    previous, following = _neighbours(listed, case)
    return render_template(
        "review.html",
        view=view,
        lists=LISTS,
        waiting=verdicts.backlog(COUNTED_UP_TO)[0] + verdicts.held_entries(),
        listed=listed,
        next_token=next_token,
        case=case,
        previous=previous,
        following=following,
        key_of=_key_of,
        place={"list": view, "after": token or None},
        **_shown_with(case),
    )


@blueprint.post("/review/verdict")
@sessions.needs(Right.MODERATE)
def decide() -> Response:
    ruling, version = _ruling(), fields.whole_number("version")
    if not version:
        raise RequestError("a decision needs the version of the verdict that it was made on")
    actor, note = sessions.caller().name, fields.prose("note")
    verdict = services().verdicts.decide(actor, fields.identifier(), ruling, note, version)
    did = "Confirmed" if ruling == RULING_CONFIRM else "Overturned"
    return _move_on(f"{did}. The verdict on {verdict.video_id} is {FILTERS['action'](verdict.action)}.")


@blueprint.post("/review/entry")
@sessions.needs(Right.MODERATE)
def decide_entry() -> Response:
    entry, confirms = services().banks.entry(fields.identifier("entry")), _ruling() == RULING_CONFIRM
    services().banks.change(
        sessions.caller().name,
        "confirm" if confirms else "disable",
        entry.bank,
        [entry.entry_id],
        note=fields.prose("note"),
        if_held=True,
    )
    return _move_on(f"{'Confirmed' if confirms else 'Disabled'} the entry {entry.name}.")


def _ruling() -> Ruling.ValueType:
    if (ruling := RULINGS.get(fields.text("ruling"))) is None:
        raise RequestError("a ruling is confirm or overturn")
    return ruling


def _view() -> View:
    for view in LISTS:
        if view == request.args.get("list", "open"):
            return view
    raise NotFound("There is no such list of verdicts.")


def _asked_for() -> Case | None:
    if "entry" in request.args:
        return services().banks.entry(fields.identifier("entry"))
    return services().verdicts.get(fields.identifier()) if "id" in request.args else None


def _key_of(case: Case | None, prefix: str = "") -> dict[str, str]:
    """The fields of an address that name a case."""
    if isinstance(case, Entry):
        return {f"{prefix}entry": case.entry_id}
    return {f"{prefix}id": case.video_id} if case else {}


def _neighbours(listed: Sequence[Case], case: Case | None) -> tuple[Case | None, Case | None]:
    """A case that is not in the list comes before its first."""
    keys = list(map(_key_of, listed))
    place = keys.index(_key_of(case)) if _key_of(case) in keys else -1
    return listed[place - 1] if place > 0 else None, next(iter(listed[place + 1 :]), None)


def _shown_with(case: Case | None) -> dict[str, object]:
    if isinstance(case, Entry):
        video_ids = services().banks.matched_videos(case.entry_id, limit=SAMPLED)
        standing.look_up(video_ids)
        return {"matched": video_ids}
    if case is None:
        return {}
    wanted = fields.text("evidence")
    evidence = min(case.evidence, key=lambda each: each.entry_id != wanted, default=None)
    return {
        "evidence": evidence,
        "moment": evidence_moment(
            services().stores.catalog, case.video_id, evidence, fields.whole_number("step")
        ),
        "outcomes": {name: outcome(ruling, case) for name, ruling in RULINGS.items()},
    }


def _move_on(said: str) -> Response:
    """To the case that followed this one or, after a page's last, to the head of the list."""
    following = {name: fields.text(f"next_{name}") for name in ("id", "entry") if fields.text(f"next_{name}")}
    after = fields.text("after") if following else ""
    return done(url_for(".cases", list=_view(), after=after or None, **following), said)  # type: ignore[arg-type]
