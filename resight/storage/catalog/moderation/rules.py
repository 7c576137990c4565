"""What a video's evidence, its status and a moderator's decision come to. Nothing here touches a store."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from resight.v1.match_pb2 import Segment
from resight.v1.moderation_pb2 import (
    ACTION_ALLOW,
    ACTION_BLOCK,
    ACTION_REVIEW,
    KIND_OBJECT,
    RULING_CONFIRM,
    Action,
    Decision,
    Evidence,
    Ruling,
    Verdict,
)
from resight.v1.video_pb2 import STATUS_DONE, Status

MAX_LISTED = 50
"""Pieces of evidence in a verdict, which must fit in an event, and segments and boxes in each. All count."""
SLACK_S = 0.5
"""How far evidence may stick out of allowed footage and still lie in it, since no span's ends are exact."""
SPARSE_SLACK_S = 1.0
"""The same for what is seen only at keyframes."""

Span = tuple[float, float]
Excuses = Mapping[tuple[str, str], Evidence]
"""By the ids of an allowed video and another entry, what the first shows of the second."""


def judge(
    status: Status.ValueType, evidence: Sequence[Evidence], excuses: Excuses, decision: Decision | None
) -> Verdict:
    """Each piece of evidence comes with its action, and is marked here if it is excused or overturned."""
    seen = set(decision.entry_ids) if decision else set()
    blocked = decision is not None and decision.action == ACTION_BLOCK
    allowed = [each for each in evidence if each.action == ACTION_ALLOW and not each.inconclusive]
    flags = [each for each in evidence if each.action != ACTION_ALLOW]
    for flag in flags:
        flag.excused = _is_excused(flag, [each for each in allowed if not each.trial], excuses)
        flag.overturned = flag.entry_id in seen and not blocked
    counted = list(filter(counts, flags))
    tried = [each for each in flags if not each.overturned and not _is_excused(each, allowed, excuses)]

    floor = ACTION_BLOCK if blocked else ACTION_ALLOW if status == STATUS_DONE else ACTION_REVIEW
    action = max([floor, *(each.action for each in counted)])
    if blocked:
        # The block stands, but with all its grounds gone a person should look again.
        is_open = bool(seen) and not counted
    else:
        unexamined = status != STATUS_DONE and decision is None
        is_open = action == ACTION_REVIEW and (unexamined or not all(each.held for each in counted))
    ranked = sorted(evidence, key=lambda each: (not counts(each), -each.action, -each.score, each.entry_id))
    return Verdict(
        action=action,
        trial_action=max([floor, *(each.action for each in tried)]),
        evidence=map(_abridged, ranked[:MAX_LISTED]),
        status=status,
        decision=decision,
        open=is_open,
    )


def counts(evidence: Evidence) -> bool:
    return evidence.action != ACTION_ALLOW and not (evidence.trial or evidence.excused or evidence.overturned)


def outcome(ruling: Ruling.ValueType, verdict: Verdict) -> Action.ValueType:
    """What a ruling on a verdict asks for."""
    cleared = verdict.action == ACTION_ALLOW or (
        verdict.decision.action == ACTION_ALLOW and not any(map(counts, verdict.evidence))
    )
    return ACTION_ALLOW if cleared == (ruling == RULING_CONFIRM) else ACTION_BLOCK


def needs_excuse(flag: Evidence, allowed: Evidence) -> bool:
    """Whether it matters what the allowed video itself shows of the flag's entry."""
    return flag.kind != KIND_OBJECT and any(
        one.start_s < other.end_s + SPARSE_SLACK_S and other.start_s < one.end_s + SPARSE_SLACK_S
        for one in flag.segments
        for other in allowed.segments
    )


def _abridged(evidence: Evidence) -> Evidence:
    del evidence.segments[MAX_LISTED:]
    boxes = [box for box in evidence.boxes if box.time_s <= evidence.segments[-1].end_s]
    last = len(boxes) - 1
    kept = sorted({last * step // (MAX_LISTED - 1) for step in range(MAX_LISTED)}) if boxes else []
    evidence.ClearField("boxes")
    evidence.boxes.extend(boxes[number] for number in kept)
    return evidence


def _is_excused(flag: Evidence, allowed: Iterable[Evidence], excuses: Excuses) -> bool:
    """Being in the same seconds is not enough: a banned logo may have been laid over a licensed clip."""
    slack_s = SPARSE_SLACK_S if flag.boxes else SLACK_S
    spans = sorted(
        (start_s - slack_s, end_s + slack_s)
        for each in allowed
        for start_s, end_s in _excused_spans(flag, each, excuses)
    )
    return bool(spans) and all(_is_covered(segment, spans) for segment in flag.segments)


def _excused_spans(flag: Evidence, allowed: Evidence, excuses: Excuses) -> Iterator[Span]:
    """On the upload's clock."""
    if flag.kind == KIND_OBJECT:
        if not allowed.changes.inset:  # else the object may lie beside the allowed picture
            yield from ((segment.start_s, segment.end_s) for segment in allowed.segments)
        return
    for shown in excuses.get((allowed.entry_id, flag.entry_id), Evidence()).segments:
        for segment in allowed.segments:
            first, last = max(shown.start_s, segment.other_start_s), min(shown.end_s, segment.other_end_s)
            if first <= last:
                yield _upload_time_s(first, segment), _upload_time_s(last, segment)


def _upload_time_s(other_time_s: float, segment: Segment) -> float:
    share = (other_time_s - segment.other_start_s) / max(segment.other_end_s - segment.other_start_s, 1e-9)
    return segment.start_s + share * (segment.end_s - segment.start_s)


def _is_covered(segment: Segment, spans: Sequence[Span]) -> bool:
    reached_s = segment.start_s
    for start_s, end_s in spans:
        if start_s <= reached_s <= end_s:
            if segment.end_s <= end_s:
                return True
            reached_s = end_s
    return False
