"""How templates write times, counts and addresses."""

from collections.abc import Callable
from datetime import UTC, datetime
from urllib.parse import urlencode

from flask import request
from google.protobuf.timestamp_pb2 import Timestamp

from resight.console.replies import sentence
from resight.moderation.texts import precision_of
from resight.rendering.copy_summary import what_changed
from resight.submissions.backlog import COUNTED_UP_TO
from resight.v1.match_pb2 import Copy
from resight.v1.moderation_pb2 import Action, EntryState, Evidence, Kind
from resight.v1.report_pb2 import ReportSource
from resight.v1.video_pb2 import Status


def here(**changes: object) -> str:
    """Return this page's address with some fields changed. None takes one out."""
    fields = {name: value for name, value in (request.args.to_dict() | changes).items() if value is not None}
    return f"{request.script_root}{request.path}?{urlencode(fields)}"


def clock(time_s: float) -> str:
    """Write a time as a player shows it, to the tenth of a second."""
    minutes, tenths = divmod(round(time_s * 10), 600)
    lead = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{lead}:{tenths / 10:04.1f}"


def when(time: datetime | Timestamp) -> str:
    return f"{time if isinstance(time, datetime) else time.ToDatetime(UTC):%Y-%m-%d %H:%M} UTC"


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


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


def _word(name_of: Callable[..., str]) -> Callable[[int], str]:
    return lambda value: name_of(value).rpartition("_")[2].lower()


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
    "status": _word(Status.Name),
    "action": _word(Action.Name),
    "kind": _word(Kind.Name),
    "source": _word(ReportSource.Name),
    "state": _word(EntryState.Name),
}
