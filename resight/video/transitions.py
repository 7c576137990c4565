"""Finds the transitions and flashes in a few seconds of thumbnails.

A transition is a span across which the colour histogram changes far more than just before and after it.
Pans and lamps do that too, so each such span must also look like an edit.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from resight.video import edits, likeness
from resight.video.lighting import find_fades, find_flashes
from resight.video.picture import Pixels

if TYPE_CHECKING:
    from resight.settings.video import ShotSettings

SIDE_S = 0.28
"""How much of the shots on either side shows their own rate of change."""
MAX_TRIES = 6
"""How many overlapping spans are examined in one place. This bounds the time that wild footage takes."""


class Span(NamedTuple):
    """Indices of the last clean sample before a transition and the first after it. They adjoin at a cut."""

    before: int
    after: int


def find_transitions(
    times_s: NDArray[np.float64], pictures: Pixels, settings: ShotSettings
) -> tuple[list[Span], NDArray[np.bool_]]:
    """Return the transitions in order, and which samples are clean: in no transition and no flash."""
    pictures = likeness.without_bars(pictures)
    clean = ~find_flashes(times_s, pictures, settings)
    kept = np.flatnonzero(clean)
    spans = _Search(times_s[kept], pictures[kept], settings).run()
    # A fade may begin before the first sample or end after the last.
    original = np.concatenate([kept, [len(clean), -1]]).tolist()
    spans = [Span(original[before], original[after]) for before, after in spans]
    for before, after in spans:
        clean[before + 1 : after] = False
    return spans, clean


class _Search:
    """Claims the steps between samples for fades, then cuts, then what is gradual."""

    def __init__(self, times_s: NDArray[np.float64], pictures: Pixels, settings: ShotSettings) -> None:
        self._times_s = times_s
        self._pictures = pictures
        self._settings = settings
        self._distances = likeness.colour_distances(pictures)
        self._claimed = np.zeros(len(times_s), bool)  # the step from each sample to the next
        self._spans: list[Span] = []

    def run(self) -> list[Span]:
        for before, after in find_fades(self._times_s, self._pictures, self._settings):
            self._claim(Span(before, after))
        for span in self._cuts():
            self._claim(span)
        for span in self._gradual_transitions():
            self._claim(span)
        return sorted(self._spans)

    def _is_free(self, span: Span) -> bool:
        return not self._claimed[max(span.before, 0) : span.after].any()

    def _claim(self, span: Span) -> None:
        if self._is_free(span):
            self._claimed[max(span.before, 0) : span.after] = True
            self._spans.append(span)

    def _cuts(self) -> Iterator[Span]:
        times_s, settings = self._times_s, self._settings
        steps = np.diagonal(self._distances, 1)
        for step in np.flatnonzero(steps > settings.min_cut_change).tolist():
            first = int(np.searchsorted(times_s, times_s[step] - SIDE_S))
            last = int(np.searchsorted(times_s, times_s[step + 1] + SIDE_S)) - 1
            earlier, later = steps[first:step][::-1], steps[step + 1 : last]
            # The largest step nearby may be another cut. The second shows footage whose frames repeat.
            nearby = np.sort(np.concatenate([earlier, later]))[-2:-1]
            background = np.concatenate([earlier[:1], later[:1], nearby]).max(initial=0)
            span = Span(step, step + 1)
            if background < settings.max_background * steps[step] and self._scene_differs(span):
                yield span

    def _gradual_transitions(self) -> Iterator[Span]:
        """Yield the spans that stand out most first. Each must be claimed before the next is asked for."""
        times_s, distances, settings = self._times_s, self._distances, self._settings
        indices = np.arange(len(times_s))
        run = np.concatenate([[0], np.cumsum(self._claimed[:-1])])  # rises at each claimed step
        earlier = np.maximum(np.searchsorted(times_s, times_s - SIDE_S), np.searchsorted(run, run))
        later = np.minimum(np.searchsorted(times_s, times_s + SIDE_S), np.searchsorted(run, run, "right")) - 1
        # Rows are the sample before a span and columns the one after. A span needs a shot on each side.
        lead = np.where(earlier < indices, distances[earlier, indices], np.inf)[:, None]
        tail = np.where(later > indices, distances[indices, later], np.inf)[None, :]
        lengths_s = times_s[None, :] - times_s[:, None]
        background = np.maximum(lead, tail)
        befores, afters = np.nonzero(
            (lengths_s > 0)
            & (lengths_s <= settings.max_transition_s)
            & (run[:, None] == run[None, :])
            & (distances > settings.min_gradual_change)
            & (background < settings.max_blend_background * distances)
        )
        scores = (distances - lead - tail - settings.length_cost * lengths_s)[befores, afters]
        tries = np.zeros(len(times_s), int)
        for best in np.argsort(-scores):
            span = Span(int(befores[best]), int(afters[best]))
            if tries[span.before : span.after].max() < MAX_TRIES and self._is_free(span):
                tries[span.before : span.after] += 1
                if self._is_edit(span, background[span] / distances[span]) and self._scene_differs(span):
                    yield span

    def _is_edit(self, span: Span, background: float) -> bool:
        settings = self._settings
        stands_out = background < settings.max_background
        if self._times_s[span.after] - self._times_s[span.before] < SIDE_S or span.after - span.before == 1:
            return stands_out  # too quick to follow, whatever it is
        stack = self._pictures[span.before : span.after + 1]
        is_direct = edits.detour(stack) < settings.max_detour
        if is_direct and edits.least_detail(stack) < settings.max_blend_detail:
            return True
        return (
            stands_out
            and (is_direct or edits.seam(stack) > settings.min_seam)
            and edits.replaced(stack) > settings.min_replaced
        )

    def _scene_differs(self, span: Span) -> bool:
        settings = self._settings
        limit = settings.max_resemblance + settings.resemblance_per_change * float(self._distances[span])
        return likeness.resemblance(*likeness.without_bars(self._pictures[list(span)])) < limit
