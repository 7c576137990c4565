"""The segments that a check has found so far, and where more are worth looking for."""

from collections import defaultdict
from dataclasses import replace

from resight.settings.copies import CandidateSettings
from resight.video.results import STRIP_RATE
from resight.vision.copy_alignment.candidates import Hit
from resight.vision.copy_alignment.results import Segment

EDGE = 2
"""Ticks beside a segment that count as part of it, since its ends are no more exact."""
IN_STEP_S = 0.5
"""Two segments whose clocks differ by less where they meet are one."""


class Findings:
    def __init__(self, ticks: int, settings: CandidateSettings) -> None:
        self.segments: dict[str, list[Segment]] = defaultdict(list)
        self.groups: dict[str, str] = {}
        """Each candidate's group, named by its earliest video."""
        self._carriers: list[set[str]] = [set() for _ in range(ticks)]
        self._settings = settings

    def note(self, hit: Hit) -> None:
        self.groups[hit.video_id] = hit.earliest_id or hit.video_id

    def wants(self, video_id: str, tick: int) -> bool:
        """Whether it would be news that a video holds this moment. A group's earliest always is."""
        carriers, group = self._carriers[tick], self.groups[video_id]
        if video_id in carriers:
            return False
        fellows = sum(self.groups[each] == group for each in carriers)
        if fellows and video_id == group:
            return True
        return fellows < self._settings.max_a_group and len(carriers) < self._settings.max_a_moment

    def groups_without_earliest(self, ticks: range) -> list[str]:
        """The groups that were found in a stretch, if their earliest videos were not."""
        carriers = set().union(*(self._carriers[tick] for tick in ticks))
        return sorted({self.groups[each] for each in carriers} - carriers)

    def add(self, video_id: str, segment: Segment) -> None:
        """Keep a segment, joined with those that it continues. Of two rivals the weightier stays."""
        apart = []
        for known in self.segments[video_id]:
            if _in_step(known, segment):
                segment = _joined(known, segment)
            else:
                apart.append(known)
        if any(_outweighs(known, segment) for known in apart):
            self.segments[video_id] = apart
        else:
            self.segments[video_id] = [*(known for known in apart if not _outweighs(segment, known)), segment]
        for carriers in self._carriers[max(0, segment.ticks.start - EDGE) : segment.ticks.stop + EDGE]:
            carriers.add(video_id)


def _shared_s(first: Segment, second: Segment) -> float:
    return min(first.end_s, second.end_s) - max(first.start_s, second.start_s)


def _in_step(first: Segment, second: Segment) -> bool:
    meeting_s = max(first.start_s, second.start_s)
    drift_s = first.other_time_s(meeting_s) - second.other_time_s(meeting_s)
    touches = _shared_s(first, second) >= -EDGE / STRIP_RATE
    return touches and abs(drift_s) < IN_STEP_S and first.changes.backwards == second.changes.backwards


def _joined(first: Segment, second: Segment) -> Segment:
    return replace(
        max(first, second, key=lambda each: each.length_s),
        start_s=min(first.start_s, second.start_s),
        other_start_s=min(first.other_start_s, second.other_start_s),
        end_s=max(first.end_s, second.end_s),
        other_end_s=max(first.other_end_s, second.other_end_s),
        motion=max((each.motion for each in (first, second) if each.motion is not None), default=None),
    )


def _outweighs(first: Segment, second: Segment) -> bool:
    overlaps = _shared_s(first, second) > second.length_s / 2
    return overlaps and (first.moves, first.length_s) >= (second.moves, second.length_s)
