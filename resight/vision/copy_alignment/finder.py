"""Finds an upload's copies among everything in an index, with bounded work for each stretch of it.

The index gives `candidates`, each of those gives `hypotheses`, and `verification` turns some into segments.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

from resight.models.arrays import Array
from resight.settings.copies import CandidateSettings, CopySettings
from resight.video.results import STRIP_RATE
from resight.vision.copy_alignment.candidates import (
    ChunkHit,
    HitLimits,
    Lookup,
    Route,
    Stretch,
    find_candidates,
    stretches,
    words_of,
)
from resight.vision.copy_alignment.discounts import drop_common, is_packaging
from resight.vision.copy_alignment.footage import Footage
from resight.vision.copy_alignment.hypotheses import Hypothesis, HypothesisSource
from resight.vision.copy_alignment.results import AlignedCopy, Segment
from resight.vision.copy_alignment.stills import either_shows_the_other, is_near_still
from resight.vision.copy_alignment.verification import PairVerifier

HELD_VIDEOS = 32
"""Candidates that stay open from one stretch to the next."""
MAX_MISSES = 2
"""Hypotheses about one video that may come to nothing in a round of queries."""
MAX_GROUPS = 2
"""Groups whose earliest video is sought for a stretch, when the index ranked only later ones."""

Verify = Callable[[str, Footage, Footage, Hypothesis], Iterable[Segment]]
"""Gives what two videos share, from the candidate's id, the checked video, the candidate and a hypothesis."""

EDGE = 2
"""Ticks beside a segment that count as part of it, since its ends are no more exact."""
IN_STEP_S = 0.5
"""Two segments whose clocks differ by less where they meet are one."""

MAX_ALIGNMENTS = 10
"""This many hypotheses are verified in a round of queries. More finds more copies, and takes longer."""
MIN_MISS_SHARE = 0.5
"""This share of a round may come to nothing, however brief the upload is: one try for each query."""
MASKING_VIDEOS = 4
"""After this many videos have been aligned, the index is asked again without their words."""


def find_copies(
    upload: Footage,
    lookup: Lookup,
    open_footage: Callable[[str], Footage | None],
    settings: CopySettings,
    *,
    viral_ids: Sequence[str] = (),
) -> list[AlignedCopy]:
    """The videos that share footage with the upload, in order of id. Blocks while it works.

    `open_footage` gives None for a video that is gone. `viral_ids` names the earliest video of each group
    that makes up a tenth of the index or more: their words weigh too little to be found in open competition.
    """
    pairs = defaultdict[str, PairVerifier](lambda: PairVerifier(settings.alignment.max_speed))

    def verify(video_id: str, mine: Footage, other: Footage, hypothesis: Hypothesis) -> Iterator[Segment]:
        if refined := pairs[video_id].refine(mine, other, hypothesis):
            for segment, homography in pairs[video_id].align(mine, other, refined):
                if not is_near_still(segment, mine, other) or either_shows_the_other(
                    segment, homography, mine, other
                ):
                    yield segment

    open_footage = lru_cache(HELD_VIDEOS)(open_footage)
    miss_share = min(max(upload.duration_s / settings.candidates.stretch_s, MIN_MISS_SHARE), 1)
    check = CopySearch(
        upload.ticks, lookup, open_footage, verify, settings.candidates, HitLimits(), miss_share
    )
    for stretch in stretches(upload, settings.candidates.stretch_s):
        check.search(stretch, viral_ids)
    copies = []
    for video_id, segments in sorted(check.findings.segments.items()):
        if pairs[video_id].is_proved_by(segments) and (other := open_footage(video_id)):
            copy = AlignedCopy.of(video_id, segments, upload, other)
            if not is_packaging(copy, upload, other, settings.discounts):
                copies.append(copy)
    return drop_common(copies, check.findings.groups, upload.ticks, settings.discounts)


class CopySearch:
    """Looks up stretches of one video, and has a bounded number of hypotheses verified for each."""

    def __init__(
        self,
        ticks: int,
        lookup: Lookup,
        open_footage: Callable[[str], Footage | None],
        verify: Verify,
        settings: CandidateSettings,
        hit_limits: HitLimits,
        miss_share: float = 1,
    ) -> None:
        """A round ends once `miss_share` of the hypotheses that it may verify has come to nothing."""
        self.findings = FoundSegments(ticks, settings)
        self._lookup = lookup
        self._open = open_footage
        self._verify = verify
        self._hit_limits = hit_limits
        self._miss_share = miss_share
        self._proposed: set[tuple[str, int, int, bytes]] = set()

    def search(self, stretch: Stretch, viral_ids: Sequence[str] = ()) -> None:
        self._proposed.clear()
        if viral_ids:
            self._round(stretch, MAX_ALIGNMENTS // 2, only=viral_ids)
        tried = self._round(stretch, MAX_ALIGNMENTS)
        videos_that_end_a_round = self._miss_share * MAX_ALIGNMENTS / MAX_MISSES
        if len({hit.video_id for hit in tried}) >= min(MASKING_VIDEOS, videos_that_end_a_round):
            # Popular footage or a popular logo filled the answers, and may hide something rarer.
            self._round(stretch.without(self._words_of(tried)), MAX_ALIGNMENTS // 2)
        for earliest in self.findings.groups_without_earliest(stretch.ticks)[:MAX_GROUPS]:
            self._round(stretch, MAX_MISSES, only=[earliest])

    def _round(self, stretch: Stretch, alignments: int, only: Sequence[str] = ()) -> set[ChunkHit]:
        """Query, and align the candidates' hypotheses in turn. Returns the hits that were aligned."""
        candidates = find_candidates(stretch, self._lookup, self._hit_limits, only)
        waiting = deque((hit, self._hypotheses(stretch, route, hit)) for route, hit in candidates)
        tried, misses = set[ChunkHit](), Counter[str]()
        max_misses = math.ceil(self._miss_share * alignments)
        while waiting and alignments and misses.total() < max_misses:
            hit, hypotheses = waiting.popleft()
            if misses[hit.video_id] < MAX_MISSES and (found := next(hypotheses, None)):
                misses[hit.video_id] += not self._explains(hit.video_id, stretch.footage, *found)
                alignments -= 1
                tried.add(hit)
                waiting.append((hit, hypotheses))
        return tried

    def _hypotheses(
        self, stretch: Stretch, route: Route, hit: ChunkHit
    ) -> Iterator[tuple[Footage, Hypothesis]]:
        self.findings.note(hit)
        wanted = partial(self.findings.wants, hit.video_id)
        if any(map(wanted, stretch.ticks)) and (other := self._open(hit.video_id)):
            for hypothesis in HypothesisSource(stretch, hit, other, wanted).hypotheses(route):
                # Neighbouring chunks of one video often lead to the same hypothesis.
                key = (
                    hit.video_id,
                    hypothesis.tick,
                    hypothesis.other_tick,
                    hypothesis.homography.round(1).tobytes(),
                )
                if key not in self._proposed:
                    self._proposed.add(key)
                    yield other, hypothesis

    def _explains(self, video_id: str, mine: Footage, other: Footage, hypothesis: Hypothesis) -> bool:
        """Record what a hypothesis leads to, and say whether that covers the hypothesis's own moment."""
        for segment in self._verify(video_id, mine, other, hypothesis):
            self.findings.add(video_id, segment)
        return not self.findings.wants(video_id, hypothesis.tick)

    def _words_of(self, hits: set[ChunkHit]) -> Array:
        opened = ((hit, other) for hit in hits if (other := self._open(hit.video_id)))
        return words_of([frame for hit, other in opened for frame in other.frames(hit.start_s, hit.end_s)])


class FoundSegments:
    """The segments that a search has found so far, and where more are worth looking for."""

    def __init__(self, ticks: int, settings: CandidateSettings) -> None:
        self.segments: dict[str, list[Segment]] = defaultdict(list)
        self.groups: dict[str, str] = {}
        """Each candidate's group, named by its earliest video."""
        self._carriers: list[set[str]] = [set() for _ in range(ticks)]
        self._settings = settings

    def note(self, hit: ChunkHit) -> None:
        self.groups[hit.video_id] = hit.earliest_id or hit.video_id

    def wants(self, video_id: str, tick: int) -> bool:
        """Whether it would be news that a video holds this moment. A group's earliest always is."""
        carriers, group = self._carriers[tick], self.groups[video_id]
        if video_id in carriers:
            return False
        group_members = sum(self.groups[each] == group for each in carriers)
        if group_members and video_id == group:
            return True
        return group_members < self._settings.max_a_group and len(carriers) < self._settings.max_a_moment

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
