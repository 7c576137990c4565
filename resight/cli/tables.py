"""Prints videos, matches, sightings, banks, verdicts and holds as people read them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from resight.cli.terminal import print_rows, print_table, tell, time_of
from resight.errors import UnknownVideoError
from resight.library import Library
from resight.moderation.texts import precision_of
from resight.rendering.wording import clock, what_changed, word
from resight.v1.analysis_pb2 import Object, Rendition
from resight.v1.match_pb2 import Copy, Matches, Segment
from resight.v1.moderation_pb2 import Action, Bank, Entry, EntryState, Evidence, Hold, Kind, Verdict
from resight.v1.report_pb2 import ReportSource
from resight.v1.search_pb2 import Sighting, Sightings
from resight.v1.video_pb2 import STATUS_DONE, STATUS_PARTIAL, Status, Video
from resight.video.results import STRIP_RATE

COPY_HEADINGS = ("Copy with", "Its time", "Other's time", "Covers", "Of other", "First", "Changes")
NAMES_IN_A_CELL = 3


def print_overview(library: Library, videos: Iterable[Video]) -> None:
    """Print a row for each video."""

    def row(video: Video) -> Sequence[str]:
        status = word(Status, video.status) + (f": {video.error}" if video.error else "")
        if not video.shots:
            return video.video_id, status
        majors = Counter(found.label for found in video.objects if found.major)
        labels = [label if count == 1 else f"{label} ×{count}" for label, count in majors.most_common()]
        matches = library.matches(video.video_id)
        others = list(dict.fromkeys(match.other_video_id for match in matches.objects))
        named = map(_some, (labels, others, [copy.other_video_id for copy in matches.copies]))
        length = clock(video.duration_s)
        return video.video_id, status, length, str(len(video.shots)), *named

    headings = ("Video", "Status", "Length", "Shots", "Major objects", "Same objects in", "Same footage in")
    print_table(headings, map(row, videos))


def print_details(video: Video) -> None:
    """Print a video's shots and objects."""
    print_table(
        ("Shot", "Start", "End"),
        ((str(number), clock(shot.start_s), clock(shot.end_s)) for number, shot in enumerate(video.shots)),
    )
    majors_first = sorted(video.objects, key=lambda found: not found.major)
    print_table(
        ("Object", "Label", "Major", "First seen", "Last seen", "Shots"), map(_object_row, majors_first)
    )


def print_object_matches(all_matches: Iterable[Matches]) -> None:
    def rows(matches: Matches) -> list[Sequence[str]]:
        none = "no object matches" if matches.copies else "no matches"
        finished = matches.status in (STATUS_DONE, STATUS_PARTIAL)
        return [
            (
                matches.video_id,
                f"{match.label} {match.object_id}",
                match.other_video_id,
                f"{match.other_label} {match.other_object_id}",
                f"{match.score:.3f}",
                "yes" if match.confident else "no",
            )
            for match in matches.objects
        ] or [(matches.video_id, none if finished else word(Status, matches.status))]

    headings = ("Video", "Object", "Other video", "Other object", "Score", "Confident")
    print_table(headings, (row for matches in all_matches for row in rows(matches)))


def print_copies(all_matches: Iterable[Matches]) -> None:
    rows = ((matches.video_id, *copy_cells(copy)) for matches in all_matches for copy in matches.copies)
    print_table(("Video", *COPY_HEADINGS), rows)


def copy_cells(copy: Copy) -> Sequence[str]:
    return (
        copy.other_video_id,
        _some([_span(each.start_s, each.end_s) for each in copy.segments]),
        _some([_span(each.other_start_s, each.other_end_s) for each in copy.segments]),
        f"{copy.coverage:.0%}",
        f"{copy.other_coverage:.0%}",
        "other" if copy.first_video_id == copy.other_video_id else "this",
        what_changed(copy),
    )


def print_sightings(found: Sightings) -> None:
    def row(hit: Sighting) -> Sequence[str]:
        first, middle, last = (hit.boxes[at] for at in (0, len(hit.boxes) // 2, -1))
        box = ",".join(f"{side:.2f}" for side in (middle.x, middle.y, middle.w, middle.h))
        confident = "yes" if hit.confident else "no"
        return (
            found.query,
            hit.video_id,
            clock(first.time_s),
            clock(last.time_s),
            box,
            f"{hit.score:.3f}",
            confident,
        )

    headings = ("Example", "Video", "From", "To", "Box", "Score", "Confident")
    print_table(headings, [row(hit) for hit in found.hits] or [(found.query, "no sightings")])
    late = ", and ran out of time" if found.timed_out else ""
    tell(f"Examined {found.examined_chunks:,} of {found.total_chunks:,} chunks of video{late}.")


def print_banks(banks: Iterable[Bank], as_json: bool) -> None:
    def row(bank: Bank) -> Sequence[str]:
        return (
            bank.name,
            word(Action, bank.action) + (", on trial" if bank.trial else ""),
            f"{bank.entries:,}",
        )

    advice = "There are no banks. Make one with `resight bank create`."
    print_rows(banks, as_json, ("Bank", "Action", "Entries"), row, advice)


def print_entries(entries: Iterable[Entry], as_json: bool, if_none: str) -> None:
    def row(entry: Entry) -> Sequence[str]:
        state = word(EntryState, entry.state) + (", confirmed" if entry.confirmed else "")
        if entry.damaged:
            state += ", damaged: add it again"
        if entry.HasField("progress"):
            state += f", {entry.progress.share:.0%} settled"
        matches = f"{entry.matches:,}" + (
            f" (precision {precision_of(entry)})" if precision_of(entry) else ""
        )
        return (
            entry.entry_id,
            entry.name,
            word(Kind, entry.kind),
            state,
            matches,
            entry.external_id,
            entry.reason,
        )

    headings = ("Entry", "Name", "Matched as", "State", "Matches", "Your id", "Reason")
    print_rows(entries, as_json, headings, row, if_none)


def print_verdicts(
    verdicts: Iterable[Verdict], as_json: bool, show: Callable[[str], Video] | None = None
) -> None:
    """Print the verdicts. With `show`, which gives a video by its id, a table of the evidence follows."""
    evidence: list[tuple[str, Evidence, Sequence[Rendition]]] = []

    def row(verdict: Verdict) -> Sequence[str]:
        if not verdict.action:
            return verdict.video_id, "pending"
        if show and verdict.evidence:
            renditions: Sequence[Rendition] = ()
            with suppress(UnknownVideoError):  # it was deleted meanwhile
                renditions = show(verdict.video_id).renditions
            evidence.extend((verdict.video_id, each, renditions) for each in verdict.evidence)
        banks = _some(list(dict.fromkeys(each.bank for each in verdict.evidence)))
        return verdict.video_id, word(Action, verdict.action), banks, _remarks(verdict), str(verdict.version)

    headings = ("Video", "Action", "Matches in", "Remarks", "Version")
    print_rows(verdicts, as_json, headings, row, "There are no such verdicts.")
    print_table(
        ("Video", "Bank", "Entry", "As", "Score", "When", "Calls for", "Reason"),
        ((video_id, *_evidence_cells(each, renditions)) for video_id, each, renditions in evidence),
    )
    if any(each.inconclusive for _, each, _ in evidence):
        tell("Inconclusive: only a part of the picture agrees, or too little was seen or heard to be sure.")


def print_holds(holds: Iterable[Hold], as_json: bool, if_none: str) -> None:
    def row(hold: Hold) -> Sequence[str]:
        placed = hold.placed_by, time_of(hold.placed_at)
        footage = "earlier" if hold.superseded else "present"
        return hold.video_id, footage, word(Action, hold.verdict.action), *placed, hold.hold_id, hold.note

    headings = ("Video", "Footage", "Action", "Placed by", "At (UTC)", "Hold", "Note")
    print_rows(holds, as_json, headings, row, if_none)


def _object_row(found: Object) -> Sequence[str]:
    times_s = [box.time_s for tracklet in found.tracklets for box in tracklet.boxes]
    shots = [str(shot) for shot in sorted({tracklet.shot for tracklet in found.tracklets})]
    major = "yes" if found.major else ""
    return found.object_id, found.label, major, clock(min(times_s)), clock(max(times_s)), _some(shots)


def _remarks(verdict: Verdict) -> str:
    remarks, decision = [], verdict.decision
    if verdict.open:
        remarks.append("awaits review")
    if count := verdict.reports.count:
        latest = verdict.reports.latest[0]
        times = "once" if count == 1 else f"{count:,} times, last"
        remarks.append(f"reported {times} ({word(ReportSource, latest.source)}): {latest.reason}")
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
    """Give a segment's times in its own rendition, which is named if it is a still or not the main one."""
    middle_s = (segment.start_s + segment.end_s) / 2
    own = next((each for each in reversed(renditions) if each.start_s <= middle_s), None)
    if own and own.end_s - own.start_s <= 1 / STRIP_RATE:
        return own.name
    if own and own.start_s:
        return f"{_span(max(0, segment.start_s - own.start_s), segment.end_s - own.start_s)} of {own.name}"
    return _span(segment.start_s, segment.end_s)


def _heard(evidence: Evidence) -> str:
    """Give a sound's seconds on both clocks, with what was changed."""
    spans = [
        f"{_span(each.start_s, each.end_s)} is its {_span(each.other_start_s, each.other_end_s)}"
        for each in evidence.segments
    ]
    track = "" if evidence.sound_track == "sound track 1" else f"in {evidence.sound_track}"
    return ", ".join(filter(None, [_some(spans), track, what_changed(Copy(changes=evidence.changes))]))


def _evidence_cells(evidence: Evidence, renditions: Sequence[Rendition]) -> Sequence[str]:
    flags = [
        flag.replace("_", " ")
        for flag in ("likeness", "inconclusive", "trial", "excused", "trial_excused", "overturned", "held")
        if getattr(evidence, flag)
    ]
    best = f"; best at {clock(evidence.keyframe_s)}" if evidence.HasField("keyframe_s") else ""
    return (
        evidence.bank,
        evidence.entry_name + (evidence.external_id and f" ({evidence.external_id})"),
        word(Kind, evidence.kind) + "".join(f": “{each.text}”" for each in evidence.readings[:1]),
        f"{evidence.score:.3f}",
        _heard(evidence)
        if evidence.sound_track
        else _some([_when(each, renditions) for each in evidence.segments]) + best,
        ", ".join([word(Action, evidence.action), *flags]),
        evidence.reason,
    )


def _some(names: Sequence[str]) -> str:
    rest = len(names) - NAMES_IN_A_CELL
    return ", ".join(names[:NAMES_IN_A_CELL]) + (f" and {rest} more" if rest > 0 else "")


def _span(start_s: float, end_s: float) -> str:
    return f"{clock(start_s)}-{clock(end_s)}"
