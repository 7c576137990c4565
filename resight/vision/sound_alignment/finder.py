"""Finds all the sounds in an index that one sound plays a part of, or that play a part of it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from resight.models.arrays import Array
from resight.vision.sound_alignment import triplets
from resight.vision.sound_alignment.alignment import Line, SoundSegment, align, propose
from resight.vision.sound_alignment.triplets import LIKELY_CHANGES, UNCHANGED, WINDOW_S, Change

MIN_SHARED_TERMS = 4
FIRST_HITS = 8
MAX_MISSES = 6
"""The search for one window ends once so many hits in a row have come to nothing."""
MAX_TRIES = 3
"""So many windows of one sound are tried for one window, since a loop would match in all of them."""
MIN_EVIDENCE = 40.0
MIN_LENGTH_S = 2.0
"""A shorter segment may be a sample that many songs use."""
MARGIN_S = 3.0
IN_STEP_S = 0.1

Key = TypeVar("Key", bound=Hashable)
"""Whatever names a sound in the index."""


@dataclass(frozen=True, slots=True)
class SoundHit(Generic[Key]):
    """A window of an indexed sound, and how many terms it shares with a query."""

    key: Key
    window: int
    shared: float


Lookup = Callable[[Sequence[Array], int], Sequence[Sequence[SoundHit[Key]]]]
"""Gives the best hits of each of some queries, up to a number. It may leave out those under the floor."""


class SoundSearch(Generic[Key]):
    """Searches with one sound, a window at a time. `open_peaks` gives None for a sound to pass over."""

    def __init__(
        self,
        peaks: Array,
        lookup: Lookup[Key],
        open_peaks: Callable[[Key], Array | None],
        changes: Sequence[Change] = LIKELY_CHANGES,
    ) -> None:
        self._peaks, self._lookup, self._open, self._changes = peaks, lookup, open_peaks, changes
        self.segments: dict[Key, list[SoundSegment]] = {}
        """What each sound that was found shares with this one. Segments may overlap."""

    def search(self, window: int) -> None:
        """Verify the hits of one window, best first. No number of true ones can crowd another out."""
        start_s, end_s = window * WINDOW_S, (window + 1) * WINDOW_S
        dense = triplets.window_triplets(self._peaks, window, triplets.DENSE)
        if len(dense.times_s) < MIN_SHARED_TERMS:
            return
        medium = triplets.window_triplets(self._peaks, window, triplets.MEDIUM)
        queries = [np.unique((dense if each == UNCHANGED else medium).terms(each)) for each in self._changes]
        last_s = min(end_s, float(self._peaks["time_s"][-1]))
        known = {key for key, own in self.segments.items() if _covers(own, start_s, last_s)}
        misses, tries = 0, Counter[Key]()
        for hit, change in self._ranked(queries):
            if hit.key in known or tries[hit.key] == MAX_TRIES or (others := self._open(hit.key)) is None:
                continue
            tries[hit.key] += 1
            theirs = triplets.window_triplets(others, hit.window, triplets.DENSE, MARGIN_S)
            line = propose(dense, theirs, change)
            if line and self._holds(hit.key, others, line, start_s, end_s):
                misses = 0
            elif (misses := misses + 1) == MAX_MISSES:
                return

    def _ranked(self, queries: Sequence[Array]) -> Iterator[tuple[SoundHit[Key], Change]]:
        """Yield the hits of all the queries, best first, asking the index ever deeper."""
        limit, seen = FIRST_HITS, set[tuple[Key, int]]()
        while True:
            answers = self._lookup(queries, limit)
            # Below the last hit of a full answer, there may be hits that it left out.
            floor = max((answer[-1].shared for answer in answers if len(answer) == limit), default=0)
            hits = [
                (hit, each) for each, answer in zip(self._changes, answers, strict=True) for hit in answer
            ]
            for hit, change in sorted(hits, key=lambda each: -each[0].shared):
                if hit.shared >= max(floor, MIN_SHARED_TERMS) and (hit.key, hit.window) not in seen:
                    seen.add((hit.key, hit.window))
                    yield hit, change
            if floor < MIN_SHARED_TERMS:
                return
            limit *= 4

    def _holds(self, key: Key, others: Array, line: Line, start_s: float, end_s: float) -> bool:
        """Record the segment that a line leads to, and say whether there is one."""
        middle_s = (start_s + end_s) / 2
        for each in self.segments.get(key, ()):
            is_near = each.start_s < end_s and start_s < each.end_s
            if is_near and abs(each.other_s(middle_s) - line.other_s(middle_s)) < IN_STEP_S:
                return True
        found = align(self._peaks, others, line, start_s, end_s + triplets.MAX_GAP_S)
        if found is None or found.evidence < MIN_EVIDENCE or found.length_s < MIN_LENGTH_S:
            return False
        self.segments.setdefault(key, []).append(found)
        return True


def _covers(segments: Sequence[SoundSegment], start_s: float, end_s: float) -> bool:
    return any(each.start_s - 1 <= start_s and end_s <= each.end_s + 1 for each in segments)
