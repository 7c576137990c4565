"""Gives each clean sample its shot, holding only a few seconds of video at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from resight.video import shot_cues
from resight.video.picture import Pixels
from resight.video.samples import Sample
from resight.video.shot_cues import find_fades, find_flashes, shows_another_picture

if TYPE_CHECKING:
    from resight.settings.video import ShotSettings

STRIDE_S = 5.0
"""Video that one search settles. Longer repeats less work and holds more frames."""


class ShotFinder:
    """Cuts one run of frames into shots."""

    def __init__(self, settings: ShotSettings) -> None:
        self._settings = settings
        self.starts_s: list[float] = []
        """Of the shots so far."""
        self._settled_s = -1.0

    def label(self, samples: Iterable[Sample]) -> Iterator[tuple[int, Sample]]:
        """Yield the samples outside transitions and flashes, with their shots' numbers. Each shot has one."""
        margin_s = self._settings.max_transition_s + self._settings.max_blank_s
        window: list[Sample] = []
        for sample in samples:
            if not self.starts_s:
                self.starts_s.append(sample.time_s)
                self._settled_s = sample.time_s - 1
            window.append(sample)
            if sample.time_s > self._settled_s + STRIDE_S + margin_s:
                yield from self._settle(window, sample.time_s - margin_s)
                context_s = self._settled_s - self._settings.max_blank_s - SIDE_S
                window = [held for held in window if held.time_s >= context_s]
        yield from self._settle(window, float("inf"))

    def _settle(self, window: list[Sample], until_s: float) -> Iterator[tuple[int, Sample]]:
        times_s = np.array([sample.time_s for sample in window])
        spans, clean = find_transitions(times_s, np.stack([sample.yuv for sample in window]), self._settings)
        starts_s = {
            after: float(times_s[before + 1] + times_s[after]) / 2
            for before, after in spans
            if after < len(window)
        }
        for index, sample in enumerate(window):
            if sample.time_s <= self._settled_s or not clean[index]:
                continue
            if index in starts_s and self.starts_s[0] <= self._settled_s < starts_s[index]:
                self.starts_s.append(round(starts_s[index], 6))
            self._settled_s = sample.time_s
            yield len(self.starts_s) - 1, sample
            if sample.time_s >= until_s:
                return


SIDE_S = 0.28
"""How much of the shots on either side shows their own rate of change."""
MAX_STEP_SHARE = 0.9
"""A span that makes this much of its change in one step is that step, and no gradual transition."""
MAX_CUT_SHIFT = 0.1
"""Picture widths. Two samples that fit each other this far apart are a jerk of the camera."""
MAX_TRIES = 6
"""How many overlapping spans are examined in one place. This bounds the time that wild footage takes."""


class Transition(NamedTuple):
    """Indices of the last clean sample before a transition and the first after it. They adjoin at a cut."""

    before: int
    after: int


def find_transitions(
    times_s: NDArray[np.float64], pictures: Pixels, settings: ShotSettings
) -> tuple[list[Transition], NDArray[np.bool_]]:
    """Return the transitions in order, and which samples are clean: in no transition and no flash."""
    pictures = shot_cues.without_bars(pictures)
    clean = ~find_flashes(times_s, pictures, settings)
    kept = np.flatnonzero(clean)
    spans = _TransitionSearch(times_s[kept], pictures[kept], settings).run()
    # A fade may begin before the first sample or end after the last.
    original = np.concatenate([kept, [len(clean), -1]]).tolist()
    spans = [Transition(original[before], original[after]) for before, after in spans]
    for before, after in spans:
        clean[before + 1 : after] = False
    return spans, clean


class _TransitionSearch:
    """Claims the steps between samples for one kind of transition after another, the surest first."""

    def __init__(self, times_s: NDArray[np.float64], pictures: Pixels, settings: ShotSettings) -> None:
        self._times_s = times_s
        self._pictures = pictures
        self._settings = settings
        self._distances = shot_cues.colour_distances(pictures)
        self._claimed = np.zeros(len(times_s), bool)  # the step from each sample to the next
        self._spans: list[Transition] = []

    def run(self) -> list[Transition]:
        for before, after in find_fades(self._times_s, self._pictures, self._settings):
            self._claim(Transition(before, after))
        fades = len(self._spans)
        for span in chain(
            self._cuts(), self._inserts(), self._gradual_transitions(), self._cuts_amid_flicker()
        ):
            self._claim(span)
        return sorted([*self._spans[:fades], *map(self._core, self._joined(sorted(self._spans[fades:])))])

    def _joined(self, spans: list[Transition]) -> Iterator[Transition]:
        """A slow dissolve can stand out at both its ends, with a blend between them that is no shot."""
        while spans:
            span = spans.pop(0)
            if spans and all(each.after - each.before > 1 for each in (span, spans[0])):
                start_s, end_s = self._times_s[[span.before, spans[0].after]]
                stack = self._pictures[span.before : spans[0].after + 1]
                if (
                    end_s - start_s <= self._settings.max_transition_s
                    and shot_cues.detour(stack) < self._settings.max_detour
                ):
                    span = Transition(span.before, spans.pop(0).after)
            yield span

    def _core(self, span: Transition) -> Transition:
        """The middle of a slow transition. Its ends show mostly one shot, and must not go unexamined."""
        middle_s, reach_s = self._times_s[list(span)].mean(), self._settings.max_unexamined_s / 2
        before, after = np.searchsorted(self._times_s, [middle_s - reach_s, middle_s + reach_s]).tolist()
        return Transition(max(span.before, before - 1), min(span.after, after))

    def _is_free(self, span: Transition) -> bool:
        return not self._claimed[max(span.before, 0) : span.after].any()

    def _claim(self, span: Transition) -> None:
        if self._is_free(span):
            self._claimed[max(span.before, 0) : span.after] = True
            self._spans.append(span)

    def _cuts(self) -> Iterator[Transition]:
        times_s, settings = self._times_s, self._settings
        steps = np.diagonal(self._distances, 1)
        for step in np.flatnonzero(steps > settings.min_cut_change).tolist():
            first = int(np.searchsorted(times_s, times_s[step] - SIDE_S))
            last = int(np.searchsorted(times_s, times_s[step + 1] + SIDE_S)) - 1
            earlier, later = steps[first:step][::-1], steps[step + 1 : last]
            # The largest step nearby may be another cut. The second shows footage whose frames repeat.
            nearby = np.sort(np.concatenate([earlier, later]))[-2:-1]
            background = np.concatenate([earlier[:1], later[:1], nearby]).max(initial=0)
            span = Transition(step, step + 1)
            if background < settings.max_background * steps[step] and self._scene_differs(span):
                yield span

    def _inserts(self) -> Iterator[Transition]:
        """A picture that only one sample shows has a cut on each side, and each hides the other."""
        settings, steps = self._settings, np.pad(np.diagonal(self._distances, 1), 1)
        changes, background = np.minimum(steps[1:-2], steps[2:-1]), np.maximum(steps[:-3], steps[3:])
        stands_out = (changes > settings.min_cut_change) & (background < settings.max_background * changes)
        for at in (np.flatnonzero(stands_out) + 1).tolist():
            before, insert, after = self._pictures[at - 1 : at + 2]
            if all(shows_another_picture(insert, beside, settings) for beside in (before, after)):
                yield from (Transition(at - 1, at), Transition(at, at + 1))

    def _cuts_amid_flicker(self) -> Iterator[Transition]:
        """Under changing light, colours leap at every step, but shapes change only at a cut."""
        settings = self._settings
        steps = np.diagonal(self._distances, 1)
        peaks = steps[1:-1] > np.maximum(np.maximum(steps[:-2], steps[2:]), settings.min_gradual_change)
        for step in (np.flatnonzero(peaks) + 1).tolist():
            if self._is_free(Transition(step - 1, step + 2)):
                before, across, after = (
                    self._resemblance(Transition(at, at + 1)) for at in range(step - 1, step + 2)
                )
                limit = min(settings.max_resemblance, min(before, after) - settings.min_resemblance_drop)
                if (
                    across < limit
                    and shot_cues.camera_travel(self._pictures[step : step + 2]) < MAX_CUT_SHIFT
                ):
                    yield Transition(step, step + 1)

    def _gradual_transitions(self) -> Iterator[Transition]:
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
            span = Transition(int(befores[best]), int(afters[best]))
            if tries[span.before : span.after].max() < MAX_TRIES and self._is_free(span):
                tries[span.before : span.after] += 1
                if self._is_edit(span, background[span] / distances[span]) and self._is_replaced(span):
                    yield span

    def _is_edit(self, span: Transition, background: float) -> bool:
        """Whether a span looks like a dissolve, a slide or a wipe, and not like something that moves."""
        settings = self._settings
        stands_out = background < settings.max_background
        change = float(self._distances[span])
        steps = np.diagonal(self._distances, 1)[span.before : span.after]
        if len(steps) == 1:
            return stands_out
        if steps.max() > MAX_STEP_SHARE * change and steps.sum() < 2 * change:
            return False
        if self._times_s[span.after] - self._times_s[span.before] < SIDE_S:
            return stands_out  # too quick to follow, whatever it is
        stack = self._pictures[span.before : span.after + 1]
        detour = shot_cues.detour(stack)
        is_blend = detour < settings.max_pure_detour or (
            detour < settings.max_detour and shot_cues.least_detail(stack) < settings.max_blend_detail
        )
        has_seam = stands_out and shot_cues.seam(stack) > settings.min_seam
        is_shaped_wipe = stands_out and detour + background < min(change, settings.max_wipe_doubt)
        if not (is_blend or has_seam or is_shaped_wipe):
            return False
        if shot_cues.camera_travel(stack) > settings.max_camera_travel + has_seam:
            return False
        return is_blend or (
            self._resemblance(span) < settings.max_resemblance
            and shot_cues.replaced(stack) > settings.min_replaced
        )

    def _is_replaced(self, span: Transition) -> bool:
        """A filter that turns hues or pulses the light can pass for a dissolve, but leaves the shapes."""
        stack = self._pictures[span.before : span.after + 1]
        return self._scene_differs(span) and (
            len(stack) == 2 or shot_cues.surviving_shapes(stack) < self._settings.max_surviving_shapes
        )

    def _scene_differs(self, span: Transition) -> bool:
        settings = self._settings
        limit = settings.max_resemblance + settings.resemblance_per_change * float(self._distances[span])
        return self._resemblance(span) < limit

    def _resemblance(self, span: Transition) -> float:
        return shot_cues.block_similarity(*shot_cues.without_bars(self._pictures[list(span)]))
