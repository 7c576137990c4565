"""What a video's evidence, its status and a moderator's decision come to. Nothing here touches a store."""

from collections.abc import Iterator, Mapping, Sequence

from resight.v1.match_pb2 import Segment
from resight.v1.moderation_pb2 import (
    ACTION_ALLOW,
    ACTION_BLOCK,
    ACTION_REVIEW,
    KIND_OBJECT,
    Action,
    Decision,
    Evidence,
    Verdict,
)

MAX_LISTED = 50
"""Pieces of evidence in a verdict, which must fit in an event, and segments and boxes in each. All count."""
SLACK_S = 0.5
"""How far evidence may stick out of allowed footage and still lie in it, since no span's ends are exact."""
SPARSE_SLACK_S = 1.0
"""The same for what is seen only at keyframes."""

Span = tuple[float, float]
Exemptions = Mapping[tuple[str, str], Evidence]
"""By the ids of an allowed video and another entry, what the first shows of the second."""


def content_keys(sha256: str, revision: int) -> list[str]:
    """What a decision or a hold on a video's present bytes may be filed under. A new one takes the first.

    A file that could not be fetched has no hash, and is known only by the request that named it.
    """
    return [*filter(None, [sha256]), f"revision:{revision}"]


def set_action(
    evidence: Evidence, bank_action: Action.ValueType, *, entry_is_held: bool, found_while_held: bool
) -> None:
    """A likeness, inconclusive evidence and a match that is part of a flood call for review at most."""
    is_doubtful = evidence.likeness or evidence.inconclusive or (entry_is_held and found_while_held)
    evidence.action = min(bank_action, ACTION_REVIEW) if is_doubtful else bank_action
    evidence.held = entry_is_held and evidence.action == ACTION_REVIEW


def strength(evidence: Evidence) -> tuple[bool, float, float]:
    """Of two matches between one entry and one video, the one with the greater strength is kept."""
    seconds = sum(segment.end_s - segment.start_s for segment in evidence.segments)
    return not (evidence.likeness or evidence.inconclusive), seconds, evidence.score


def judge(
    evidence: Sequence[Evidence],
    exemptions: Exemptions,
    decision: Decision | None,
    *,
    examined: bool,
    outdated: bool,
) -> Verdict:
    """Each piece of evidence comes with its action, and is marked here if it is excused or overturned.

    Only a moderator can allow a video that was not fully `examined`. An `outdated` video may have newer bytes
    than those that were examined and decided on, so it awaits review unless it is blocked.
    """
    seen = set(decision.entry_ids) if decision else set()
    blocked = decision is not None and decision.action == ACTION_BLOCK
    allowed = [each for each in evidence if each.action == ACTION_ALLOW and not each.inconclusive]
    flags = [each for each in evidence if each.action != ACTION_ALLOW]
    for flag in flags:
        flag.excused = _is_excused(flag, [each for each in allowed if not each.trial], exemptions)
        flag.trial_excused = not flag.excused and _is_excused(flag, allowed, exemptions)
        flag.overturned = flag.entry_id in seen and not blocked
    counted = list(filter(counts, flags))
    tried = [each for each in flags if not (each.overturned or each.excused or each.trial_excused)]

    cleared = examined or (decision is not None and decision.action == ACTION_ALLOW)
    floor = ACTION_BLOCK if blocked else ACTION_ALLOW if cleared and not outdated else ACTION_REVIEW
    action = max([floor, *(each.action for each in counted)])
    if blocked:
        # The block stands, but with all its grounds gone a person should look again.
        is_open = bool(seen) and not counted
    else:
        unexamined = outdated or (not examined and decision is None)
        is_open = action == ACTION_REVIEW and (unexamined or not all(each.held for each in counted))
    ranked = sorted(evidence, key=lambda each: (not counts(each), -each.action, -each.score, each.entry_id))
    return Verdict(
        action=action,
        trial_action=max([floor, *(each.action for each in tried)]),
        evidence=map(_abridged, ranked[:MAX_LISTED]),
        decision=decision,
        decided_by=decision.moderator if decision and decision.action == action != ACTION_REVIEW else "",
        open=is_open,
    )


def counts(evidence: Evidence) -> bool:
    return evidence.action != ACTION_ALLOW and not (evidence.trial or evidence.excused or evidence.overturned)


def for_hold(kept: Verdict, latest: Verdict) -> Verdict:
    """What a hold keeps once its bytes have another verdict: the severer one, with the evidence of both."""
    merged = Verdict()
    merged.CopyFrom(latest if latest.action >= kept.action else kept)
    by_entry = {each.entry_id: each for each in kept.evidence}
    for each in latest.evidence:
        earlier = by_entry.get(each.entry_id, each)
        by_entry[each.entry_id] = max(each, earlier, key=lambda one: (counts(one), one.action, strength(one)))
    merged.ClearField("evidence")
    merged.evidence.extend(list(by_entry.values())[:MAX_LISTED])
    return merged


def needs_exemption(flag: Evidence, allowed: Evidence) -> bool:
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


def _is_excused(flag: Evidence, allowed: Sequence[Evidence], exemptions: Exemptions) -> bool:
    """Being in the same seconds is not enough: a banned logo may have been laid over a licensed clip.

    Seconds that only resemble an allowed video excuse only seconds that are in doubt themselves.
    """
    slack_s = SPARSE_SLACK_S if flag.boxes else SLACK_S
    spans = {
        in_doubt: sorted(
            (start_s - slack_s, end_s + slack_s)
            for each in allowed
            for start_s, end_s in _excused_spans(flag, each, exemptions, in_doubt)
        )
        for in_doubt in (False, True)
    }
    return bool(spans[True]) and all(
        _is_covered(segment, spans[flag.inconclusive or segment.inconclusive]) for segment in flag.segments
    )


def _excused_spans(
    flag: Evidence, allowed: Evidence, exemptions: Exemptions, in_doubt: bool
) -> Iterator[Span]:
    """On the upload's clock. With `in_doubt`, the inconclusive segments of the allowed video count too."""
    segments = [each for each in allowed.segments if in_doubt or not each.inconclusive]
    if flag.kind == KIND_OBJECT:
        if not allowed.changes.inset:  # else the object may lie beside the allowed picture
            yield from ((segment.start_s, segment.end_s) for segment in segments)
        return
    excuse = exemptions.get((allowed.entry_id, flag.entry_id), Evidence())
    if excuse.inconclusive and not flag.inconclusive:  # the allowed video shows only a look-alike
        return
    for shown in excuse.segments:
        for segment in segments:
            first, last = max(shown.start_s, segment.other_start_s), min(shown.end_s, segment.other_end_s)
            if first <= last:
                ends_s = _upload_time_s(first, segment), _upload_time_s(last, segment)
                yield min(ends_s), max(ends_s)


def _upload_time_s(other_time_s: float, segment: Segment) -> float:
    share = (other_time_s - segment.other_start_s) / max(segment.other_end_s - segment.other_start_s, 1e-9)
    return segment.start_s + (1 - share if segment.backwards else share) * (segment.end_s - segment.start_s)


def _is_covered(segment: Segment, spans: Sequence[Span]) -> bool:
    reached_s = segment.start_s
    for start_s, end_s in spans:
        if start_s <= reached_s <= end_s:
            if segment.end_s <= end_s:
                return True
            reached_s = end_s
    return False
