"""Banks, entries, verdicts and holds, as people read them or as JSON."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from resight.cli import terminal
from resight.cli.cells import some, span, word
from resight.errors import UnknownVideoError
from resight.v1.analysis_pb2 import Rendition
from resight.v1.match_pb2 import Segment
from resight.v1.moderation_pb2 import Action, Bank, Entry, EntryState, Evidence, Hold, Kind, Verdict
from resight.v1.video_pb2 import STATUS_DONE, Status, Video
from resight.video.results import STRIP_RATE


def print_banks(banks: Iterable[Bank], as_json: bool) -> None:
    def row(bank: Bank) -> Sequence[str]:
        return (
            bank.name,
            word(Action, bank.action) + (", on trial" if bank.trial else ""),
            f"{bank.entries:,}",
        )

    advice = "There are no banks. Make one with `resight bank create`."
    terminal.print_rows(banks, as_json, ("Bank", "Action", "Entries"), row, advice)


def print_entries(entries: Iterable[Entry], as_json: bool, if_none: str) -> None:
    def row(entry: Entry) -> Sequence[str]:
        state = word(EntryState, entry.state) + (", confirmed" if entry.confirmed else "")
        if entry.damaged:
            state += ", damaged: add it again"
        if entry.HasField("progress"):
            state += f", {entry.progress.share:.0%} settled"
        told = entry.external_id, entry.reason
        return entry.entry_id, entry.name, word(Kind, entry.kind), state, f"{entry.matches:,}", *told

    headings = ("Entry", "Name", "Matched as", "State", "Matches", "Your id", "Reason")
    terminal.print_rows(entries, as_json, headings, row, if_none)


def print_verdicts(
    verdicts: Iterable[Verdict], as_json: bool, show: Callable[[str], Video] | None = None
) -> None:
    """With `show`, which gives a video by its id, a table of the evidence follows."""
    evidence: list[tuple[str, Evidence, Sequence[Rendition]]] = []

    def row(verdict: Verdict) -> Sequence[str]:
        if not verdict.action:
            return verdict.video_id, "pending"
        if show and verdict.evidence:
            renditions: Sequence[Rendition] = ()
            with suppress(UnknownVideoError):  # it was deleted meanwhile
                renditions = show(verdict.video_id).renditions
            evidence.extend((verdict.video_id, each, renditions) for each in verdict.evidence)
        banks = some(list(dict.fromkeys(each.bank for each in verdict.evidence)))
        return verdict.video_id, word(Action, verdict.action), banks, _remarks(verdict), str(verdict.version)

    headings = ("Video", "Action", "Matches in", "Remarks", "Version")
    terminal.print_rows(verdicts, as_json, headings, row, "There are no such verdicts.")
    terminal.print_table(
        ("Video", "Bank", "Entry", "As", "Score", "When", "Calls for", "Reason"),
        ((video_id, *_evidence_cells(each, renditions)) for video_id, each, renditions in evidence),
    )
    if any(each.inconclusive for _, each, _ in evidence):
        terminal.tell("Inconclusive: only a part of the picture agrees, or too little was seen to be sure.")


def print_holds(holds: Iterable[Hold], as_json: bool, if_none: str) -> None:
    def row(hold: Hold) -> Sequence[str]:
        placed = hold.placed_by, terminal.time_of(hold.placed_at)
        footage = "earlier" if hold.superseded else "present"
        return hold.video_id, footage, word(Action, hold.verdict.action), *placed, hold.hold_id, hold.note

    headings = ("Video", "Footage", "Action", "Placed by", "At (UTC)", "Hold", "Note")
    terminal.print_rows(holds, as_json, headings, row, if_none)


def _remarks(verdict: Verdict) -> str:
    remarks, decision = [], verdict.decision
    if verdict.open:
        remarks.append("awaits review")
    if verdict.status != STATUS_DONE:
        remarks.append(f"{word(Status, verdict.status)}: {verdict.error}")
    elif verdict.error:
        remarks.append(verdict.error)
    if verdict.trial_action not in (0, verdict.action):
        remarks.append(f"{word(Action, verdict.trial_action)} but for a trial")
    if verdict.HasField("decision"):
        note = decision.note and f": {decision.note}"
        if verdict.decided_by:
            remarks.append(f"{word(Action, verdict.action)}ed by {verdict.decided_by}{note}")
        else:
            remarks.append(f"judged again since the decision of {decision.moderator}")
    return "; ".join(remarks)


def _when(segment: Segment, renditions: Sequence[Rendition]) -> str:
    """On the clock of the segment's own rendition, which is named if it is a still or not the main one."""
    middle_s = (segment.start_s + segment.end_s) / 2
    own = next((each for each in reversed(renditions) if each.start_s <= middle_s), None)
    if own and own.end_s - own.start_s <= 1 / STRIP_RATE:
        return own.name
    if own and own.start_s:
        return f"{span(max(0, segment.start_s - own.start_s), segment.end_s - own.start_s)} of {own.name}"
    return span(segment.start_s, segment.end_s)


def _evidence_cells(evidence: Evidence, renditions: Sequence[Rendition]) -> Sequence[str]:
    flags = [
        flag.replace("_", " ")
        for flag in ("likeness", "inconclusive", "trial", "excused", "trial_excused", "overturned", "held")
        if getattr(evidence, flag)
    ]
    return (
        evidence.bank,
        evidence.entry_name + (evidence.external_id and f" ({evidence.external_id})"),
        word(Kind, evidence.kind),
        f"{evidence.score:.3f}",
        some([_when(each, renditions) for each in evidence.segments]),
        ", ".join([word(Action, evidence.action), *flags]),
        evidence.reason,
    )
