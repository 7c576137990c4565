"""The review queue and the lists of verdicts, with one case open beside them."""

import re
import secrets
from http import HTTPStatus

from flask import Blueprint, Response, after_this_request, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import NotFound

from resight.admin.access import Right
from resight.console import fields, pictures, services, sessions
from resight.console.replies import done
from resight.errors import RequestError, UnknownBankError
from resight.moderation.texts import Filter, View, action_word
from resight.moderation.verdicts.review_queue import CaseId, Reviewer
from resight.submissions.backlog import COUNTED_UP_TO
from resight.v1.moderation_pb2 import Entry, Verdict

LISTS: dict[View, str] = {"open": "Queue", "block": "Blocked", "decided": "Decided"}
LISTED, SAMPLED = 30, 12
"""A page lists this many cases, and this many of a suspended entry's videos or of an uploader's blocks."""
REVIEWER_COOKIE = "resight-reviewer"
"""This cookie tells one browser from another. It grants nothing."""
_REVIEWER_KEY = re.compile("[0-9a-f]{16}")

Case = Verdict | Entry

blueprint = Blueprint("review", __name__)


@blueprint.get("/review")
@sessions.needs(Right.MODERATE)
def cases() -> ResponseReturnValue:
    """An address that names no case leads to one that does, so that Back and Reload return to that case."""
    view, queue, case_id, reviewer = _view(), services().review_queue, _asked_for(), _reviewer()
    only, after = _filter(), fields.text("after")
    if case_id is None and (first := queue.claim_next(reviewer, view, after, only=only, wrap=True)):
        return redirect(_address(first), HTTPStatus.SEE_OTHER)
    case = case_id and _read(case_id)
    position = queue.position_of(view, case_id) if case_id else ""
    listed, next_token = _list_around(case, position)
    pictures.load_verdicts(each.video_id for each in listed if isinstance(each, Verdict))
    page = render_template(
        "review.html",
        view=view,
        lists=LISTS,
        only=only,
        narrowed=_filter_fields(),
        bank_names=services().banks.names(),
        waiting=services().verdicts.open_cases(COUNTED_UP_TO),
        listed=listed,
        next_token=next_token,
        case=case,
        case_id=case_id,
        id_of=_id_of,
        address=_address,
        position=position or None,
        has_previous=bool(position) and queue.has_beyond(view, position, only=only, backwards=True),
        has_next=queue.has_beyond(view, position, only=only),
        version=_version_of(case),
        colleagues=queue.claim(reviewer, case_id) if case_id and case else (),
        **_shown_with(case),
    )
    return page, HTTPStatus.NOT_FOUND if case_id and not case else HTTPStatus.OK


@blueprint.get("/review/<any(next, previous):way>")
@sessions.needs(Right.MODERATE)
def move(way: str) -> ResponseReturnValue:
    """Choose the next case only now, since colleagues have gone on deciding since the page was drawn."""
    case_id = services().review_queue.claim_next(
        _reviewer(),
        _view(),
        fields.text("position"),
        only=_filter(),
        backwards=way == "previous",
        leaving=_asked_for(),
    )
    return redirect(_address(case_id or _asked_for()), HTTPStatus.SEE_OTHER)


@blueprint.get("/review/presence")
@sessions.needs(Right.MODERATE)
def presence() -> str:
    """An open page asks for this every few seconds. It keeps its claim, and hears what colleagues do."""
    if (case_id := _asked_for()) is None:
        raise RequestError("give the id of a video or of an entry")
    return render_template(
        "review_presence.html",
        case=(case := _read(case_id)),
        case_id=case_id,
        address=_address,
        version=fields.whole_number("version"),
        is_stale=fields.whole_number("version") != _version_of(case),
        colleagues=services().review_queue.claim(_reviewer(), case_id),
    )


@blueprint.post("/review/verdict")
@sessions.needs(Right.MODERATE)
def decide() -> Response:
    action, version = fields.choice("action", ("allow", "block")), fields.whole_number("version")
    if not version:
        raise RequestError("a decision needs the version of the verdict that it was made on")
    verdict = services().verdicts.decide(
        fields.identifier(), action, fields.prose("note"), version, actor=sessions.caller().name
    )
    return _move_on(f"The verdict on {verdict.video_id} is {action_word(verdict.action)}.")


@blueprint.post("/review/report")
@sessions.needs(Right.MODERATE)
def report() -> Response:
    verdict = services().verdicts.report(
        fields.identifier(), fields.prose("reason"), fields.text("source"), actor=sessions.caller().name
    )
    return done(url_for("videos.one", id=verdict.video_id), f"Reported {verdict.video_id}.")


@blueprint.post("/review/entry")
@sessions.needs(Right.MODERATE)
def decide_entry() -> Response:
    entry = services().banks.entry(fields.identifier("entry"))
    confirms = fields.choice("change", ("confirm", "disable")) == "confirm"
    services().banks.change(
        "confirm" if confirms else "disable",
        entry.bank,
        [entry.entry_id],
        note=fields.prose("note"),
        if_held=True,
        actor=sessions.caller().name,
    )
    return _move_on(f"{'Confirmed' if confirms else 'Disabled'} the entry {entry.name}.")


def _move_on(said: str) -> Response:
    case_id = services().review_queue.claim_next(
        _reviewer(), _view(), fields.text("position"), only=_filter(), wrap=True, leaving=_asked_for()
    )
    return done(_address(case_id), said)


def _reviewer() -> Reviewer:
    if not _REVIEWER_KEY.fullmatch(key := request.cookies.get(REVIEWER_COOKIE, "")):
        key = secrets.token_hex(8)

        @after_this_request
        def remember(response: Response) -> Response:
            response.set_cookie(REVIEWER_COOKIE, key, path=url_for(".cases"), httponly=True, samesite="Lax")
            return response

    return Reviewer(key, sessions.caller().name)


def _view() -> View:
    for view in LISTS:
        if view == request.args.get("list", "open"):
            return view
    raise NotFound("There is no such list of verdicts.")


def _filter() -> Filter:
    return services().verdicts.checked_filter(Filter(fields.text("bank"), fields.prose("uploader")))


def _filter_fields() -> dict[str, str]:
    return {name: fields.text(name) for name in ("bank", "uploader") if fields.text(name)}


def _asked_for() -> CaseId | None:
    if "entry" in request.args:
        return CaseId("entry", fields.identifier("entry"))
    return CaseId("video", fields.identifier()) if "id" in request.args else None


def _address(case_id: CaseId | None, endpoint: str = "review.cases", **more: object) -> str:
    """Return the address of a case on this page of this list or, with none, of the list's head."""
    named: dict[str, object] = {"list": _view(), **_filter_fields()}
    if case_id:
        named["entry" if case_id.kind == "entry" else "id"] = case_id.subject
        named["after"] = fields.text("after") or None
    return url_for(endpoint, **named, **more)  # type: ignore[arg-type]


def _id_of(case: Case) -> CaseId:
    return CaseId("entry", case.entry_id) if isinstance(case, Entry) else CaseId("video", case.video_id)


def _version_of(case: Case | None) -> int:
    """Return a number that changes whenever a page that shows the case becomes stale."""
    if case is None:
        return -1
    return case.state if isinstance(case, Entry) else case.version


def _read(case_id: CaseId) -> Case | None:
    """Return a case, or None if it has been deleted."""
    if case_id.kind == "video":
        return services().verdicts.of_videos([case_id.subject]).get(case_id.subject)
    try:
        return services().banks.entry(case_id.subject)
    except UnknownBankError:
        return None


def _list_around(case: Case | None, position: str) -> tuple[list[Case], str]:
    """Return the page asked for or the first, if either holds the case, and else one that it leads."""
    view, only = _view(), _filter()
    for token in dict.fromkeys((fields.text("after"), "")):
        page, next_token = services().verdicts.page(view, token, LISTED, only)
        listed: list[Case] = [
            *(services().banks.held(LISTED, only) if view == "open" and not token else ()),
            *page,
        ]
        if not (case and position) or _id_of(case) in map(_id_of, listed):
            return listed, next_token
    page, next_token = services().verdicts.page(view, position, LISTED, only)
    return [*filter(None, [case]), *page], next_token


def _shown_with(case: Case | None) -> dict[str, object]:
    if isinstance(case, Entry):
        video_ids = services().banks.matched_videos(case.entry_id, limit=SAMPLED)
        pictures.load_verdicts(video_ids)
        return {"matched": video_ids}
    if case is None:
        return {}
    wanted = fields.text("evidence")
    evidence = min(case.evidence, key=lambda each: each.entry_id != wanted, default=None)
    step = fields.whole_number("step")
    return {
        "evidence": evidence,
        "earlier_blocks": _other_blocks(case),
        "moment": services().review_queue.evidence_frames(case.video_id, evidence, step),
    }


def _other_blocks(case: Verdict) -> list[Verdict]:
    """List the latest of the other blocked videos of a case's uploader."""
    if not case.uploader_id:
        return []
    blocked, _ = services().verdicts.page(
        "block", size=SAMPLED + 1, only=Filter(uploader_id=case.uploader_id)
    )
    return [each for each in blocked if each.video_id != case.video_id][:SAMPLED]
