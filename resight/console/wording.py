"""How templates write times, counts and addresses."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from urllib.parse import urlencode

from flask import request
from google.protobuf.timestamp_pb2 import Timestamp

from resight.console.replies import sentence
from resight.moderation.texts import precision_of
from resight.rendering.wording import clock, counted, what_changed, word
from resight.submissions.backlog import COUNTED_UP_TO
from resight.v1.match_pb2 import Copy
from resight.v1.moderation_pb2 import Action, EntryState, Evidence, Kind
from resight.v1.report_pb2 import ReportSource
from resight.v1.video_pb2 import Status


def here(**changes: object) -> str:
    """Return this page's address with some fields changed. None takes one out."""
    fields = {name: value for name, value in (request.args.to_dict() | changes).items() if value is not None}
    return f"{request.script_root}{request.path}?{urlencode(fields)}"


def when(time: datetime | Timestamp) -> str:
    return f"{time if isinstance(time, datetime) else time.ToDatetime(UTC):%Y-%m-%d %H:%M} UTC"


def capped(number: int) -> str:
    return f"{number:,}{'+' if number >= COUNTED_UP_TO else ''}"


def middle_s(evidence: Evidence) -> float | None:
    """Return the middle of the evidence's first segment, unless it names its best keyframe."""
    if evidence.HasField("keyframe_s"):
        return evidence.keyframe_s
    return next(((each.start_s + each.end_s) / 2 for each in evidence.segments), None)


def other_middle_s(copy: Copy) -> float | None:
    """Return the middle of a copy's first segment in the other video. Its start may lie before a cut."""
    return next(((each.other_start_s + each.other_end_s) / 2 for each in copy.segments), None)


def changes(found: Copy | Evidence) -> str:
    return what_changed(found if isinstance(found, Copy) else Copy(changes=found.changes))


FILTERS: dict[str, Callable[..., object]] = {
    "clock": clock,
    "when": when,
    "counted": counted,
    "capped": capped,
    "score": "{:.2f}".format,
    "percent": "{:.2%}".format,
    "sentence": sentence,
    "changes": changes,
    "precision": precision_of,
    "middle_s": middle_s,
    "other_middle_s": other_middle_s,
    "status": partial(word, Status),
    "action": partial(word, Action),
    "kind": partial(word, Kind),
    "source": partial(word, ReportSource),
    "state": partial(word, EntryState),
}
