"""Videos on hold, whose evidence outlives them."""

from flask import Blueprint, Response, render_template, url_for

from resight.admin.access import STAFF, Right
from resight.console import fields, services, sessions
from resight.console.replies import done
from resight.rendering.moments import box_at

LISTED = 30

blueprint = Blueprint("holds", __name__)


@blueprint.get("/holds")
@sessions.needs(STAFF)
def listing() -> str:
    holds, next_token = services().holds.page(fields.text("after"), LISTED)
    return render_template("holds.html", holds=holds, next_token=next_token)


@blueprint.get("/hold")
@sessions.needs(STAFF)
def one() -> str:
    hold = services().holds.get(fields.identifier())
    times_s = services().holds.keyframe_times_s(hold.hold_id)
    step = min(max(fields.whole_number("step") or 0, 0), len(times_s) - 1)
    time_s = times_s[step] if times_s else 0
    boxes = [
        {"box": box_at(each.boxes, time_s), "label": each.bank}
        for each in hold.verdict.evidence
        if any(segment.start_s <= time_s <= segment.end_s for segment in each.segments)
    ]
    return render_template("hold.html", hold=hold, step=step, steps=len(times_s), time_s=time_s, boxes=boxes)


@blueprint.post("/hold")
@sessions.needs(Right.ADMIN)
def place() -> Response:
    hold = services().holds.place(fields.identifier(), fields.prose("note"), actor=sessions.caller().name)
    return done(url_for(".one", id=hold.hold_id), f"{hold.video_id} is on hold.")


@blueprint.post("/hold/release")
@sessions.needs(Right.ADMIN)
def release() -> Response:
    hold = services().holds.get(fields.identifier())
    services().holds.release(hold.video_id, hold_id=hold.hold_id, actor=sessions.caller().name)
    return done(url_for(".listing"), f"Released the hold on {hold.video_id}.")
