"""Decides a video's verdict from its evidence, its status and a moderator's decision.

`set_action` says what one piece of evidence calls for, and `judge` weighs all the pieces. Nothing here
touches a store: screening.py gathers the evidence, and verdicts/issuing.py stores and publishes the verdict.
"""

from collections.abc import Iterator, Mapping, Sequence

from resight.v1.match_pb2 import Segment
from resight.v1.moderation_pb2 import (
    ACTION_ALLOW,
    ACTION_BLOCK,
    ACTION_REVIEW,
    KIND_CLASSIFIER,
    KIND_DESCRIPTION,
    KIND_OBJECT,
    Action,
    Decision,
    Evidence,
    Verdict,
)
from resight.v1.report_pb2 import REPORT_SOURCE_APPEAL, Reports, ReportSource

MAX_LISTED = 50
"""A verdict must fit in an event, so it lists this many pieces of evidence, segments or boxes. All count."""
SLACK_S = 0.5
"""How far evidence may stick out of allowed footage and still lie in it, since no span's ends are exact."""
SPARSE_SLACK_S = 1.0
"""The slack for evidence that is seen only at keyframes, whose ends are less exact still."""
OPINIONS = (KIND_DESCRIPTION, KIND_CLASSIFIER)
"""The kinds of evidence that are a network's opinion of what a video shows, and no match with an example."""
_OPINIONS_RANK = 1e10
"""This is later than any time in seconds since the epoch, by which the other cases are ranked."""

Span = tuple[float, float]
Exemptions = Mapping[tuple[str, str], Evidence]
"""What an allowed video itself shows of another entry, by the ids of the two. Those seconds are exempt."""


def set_action(
    evidence: Evidence,
    bank_action: Action.ValueType,
    *,
    entry_is_suspended: bool,
    found_while_suspended: bool,
) -> None:
    """Set what evidence calls for: review at most for a look-alike, an opinion, a doubt or a flood."""
    is_flood = entry_is_suspended and found_while_suspended
    is_doubtful = evidence.likeness or evidence.inconclusive or evidence.kind in OPINIONS or is_flood
    evidence.action = min(bank_action, ACTION_REVIEW) if is_doubtful else bank_action
    evidence.held = entry_is_suspended and evidence.action == ACTION_REVIEW


def judge(
    evidence: Sequence[Evidence],
    exemptions: Exemptions,
    decision: Decision | None,
    reports: Reports | None = None,
    *,
    examined: bool,
    outdated: bool,
) -> Verdict:
    """Decide a verdict. Each piece of evidence comes with its action, and is marked if exempt or overturned.

    Only a moderator can allow a video that was not fully `examined`. An `outdated` video may have newer bytes
    than those that were examined and decided on, so it awaits review unless it is blocked.

    Any report puts the video in the queue. It takes away an `allow` only if no moderator gave that, so that
    no number of reports undoes a decision.
    """
    seen = set(decision.entry_ids) if decision else set()
    blocked = decision is not None and decision.action == ACTION_BLOCK
    allowed = [each for each in evidence if each.action == ACTION_ALLOW and not each.inconclusive]
    flags = [each for each in evidence if each.action != ACTION_ALLOW]
    for flag in flags:
        flag.excused = _is_exempt(flag, [each for each in allowed if not each.trial], exemptions)
        flag.trial_excused = not flag.excused and _is_exempt(flag, allowed, exemptions)
        flag.overturned = flag.entry_id in seen and not blocked
    counted = list(filter(counts, flags))
    tried = [each for each in flags if not (each.overturned or each.excused or each.trial_excused)]

    cleared = examined or (decision is not None and decision.action == ACTION_ALLOW)
    accused = decision is None and bool(_sources(reports) - {REPORT_SOURCE_APPEAL})
    is_allowable = cleared and not outdated and not accused
    floor = ACTION_BLOCK if blocked else ACTION_ALLOW if is_allowable else ACTION_REVIEW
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
        open=is_open or reports is not None,
        reports=reports,
    )


def is_news(before: Verdict, after: Verdict) -> bool:
    """Say whether a verdict has changed. A repeated report must not void the decision that is being made."""
    repeated = Verdict()
    repeated.CopyFrom(after)
    if after.HasField("reports") and _sources(after.reports) == _sources(before.reports):
        repeated.reports.CopyFrom(before.reports)
    return repeated != before


def queue_rank(verdict: Verdict, opened_at: float) -> float:
    """Place a case in the queue: by its wait or, if only opinions flag it, last and by their score."""
    counted = [each for each in verdict.evidence if counts(each) and not each.held]
    has_other_cause = verdict.error or verdict.reports.count
    if has_other_cause or not counted or any(each.kind not in OPINIONS for each in counted):
        return opened_at
    return _OPINIONS_RANK - max(each.score for each in counted)


def appealed_from(verdict: Verdict) -> str | None:
    """Name the moderator whose decision is under appeal, and who should leave the case to another."""
    return (REPORT_SOURCE_APPEAL in _sources(verdict.reports) and verdict.decided_by) or None


def counts(evidence: Evidence) -> bool:
    return evidence.action != ACTION_ALLOW and not (evidence.trial or evidence.excused or evidence.overturned)


def strength(evidence: Evidence) -> tuple[bool, float, float]:
    """Of two matches between one entry and one video, the one with the greater strength is kept."""
    seconds = sum(segment.end_s - segment.start_s for segment in evidence.segments)
    return not (evidence.likeness or evidence.inconclusive), seconds, evidence.score


def content_keys(sha256: str, revision: int) -> list[str]:
    """List the keys that a decision or a hold on a video's bytes may have. A new one takes the first.

    A file that could not be fetched has no hash, and is known only by the request that named it.
    """
    return [*filter(None, [sha256]), f"revision:{revision}"]


def for_hold(kept: Verdict, latest: Verdict) -> Verdict:
    """Merge a hold's verdict with a later one on its bytes: the severer, with the evidence of both."""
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
    """Say whether it matters what the allowed video itself shows of the flag's entry."""
    return flag.kind != KIND_OBJECT and any(
        one.start_s < other.end_s + SPARSE_SLACK_S and other.start_s < one.end_s + SPARSE_SLACK_S
        for one in flag.segments
        for other in allowed.segments
    )


def _sources(reports: Reports | None) -> set[ReportSource.ValueType]:
    return {each.source for each in reports.latest} if reports else set()


def _abridged(evidence: Evidence) -> Evidence:
    del evidence.segments[MAX_LISTED:]
    boxes = [box for box in evidence.boxes if box.time_s <= evidence.segments[-1].end_s]
    last = len(boxes) - 1
    kept = sorted({last * step // (MAX_LISTED - 1) for step in range(MAX_LISTED)}) if boxes else []
    evidence.ClearField("boxes")
    evidence.boxes.extend(boxes[number] for number in kept)
    return evidence


def _is_exempt(flag: Evidence, allowed: Sequence[Evidence], exemptions: Exemptions) -> bool:
    """Being in the same seconds is not enough: a banned logo may have been laid over a licensed clip.

    Seconds that only resemble an allowed video exempt only seconds that are in doubt themselves.
    """
    slack_s = SPARSE_SLACK_S if flag.boxes else SLACK_S
    spans = {
        in_doubt: sorted(
            (start_s - slack_s, end_s + slack_s)
            for each in allowed
            for start_s, end_s in _exempt_spans(flag, each, exemptions, in_doubt)
        )
        for in_doubt in (False, True)
    }
    return bool(spans[True]) and all(
        _is_covered(segment, spans[flag.inconclusive or segment.inconclusive]) for segment in flag.segments
    )


def _exempt_spans(
    flag: Evidence, allowed: Evidence, exemptions: Exemptions, in_doubt: bool
) -> Iterator[Span]:
    """Yield the exempt spans on the upload's clock. With `in_doubt`, inconclusive segments count too."""
    segments = [each for each in allowed.segments if in_doubt or not each.inconclusive]
    if flag.kind == KIND_OBJECT:
        if not allowed.changes.inset:  # else the object may lie beside the allowed picture
            yield from ((segment.start_s, segment.end_s) for segment in segments)
        return
    exemption = exemptions.get((allowed.entry_id, flag.entry_id), Evidence())
    if exemption.inconclusive and not flag.inconclusive:  # the allowed video shows only a look-alike
        return
    for shown in exemption.segments:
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
