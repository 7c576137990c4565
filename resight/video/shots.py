"""Cuts a video into shots, holding only a few seconds of thumbnails at a time.

A transition is a span across which the colour histogram changes far more than just before and after it.
Pans and lamps do that too, so each such span must also look like an edit, by the cues of `shot_cues`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, starmap
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from resight.video import shot_cues
from resight.video.captions import overlays_in_flashes
from resight.video.picture import Pixels
from resight.video.samples import Sample
from resight.video.shot_cues import SAME_SCENE_SIMILARITY, find_fades, find_flashes, shows_another_picture

if TYPE_CHECKING:
    from resight.settings.video import ShotSettings


STRIDE_S = 5.0
"""Video that one search settles. Longer repeats less work and holds more frames."""

SIDE_S = 0.28
"""How much of the shots on either side shows their own rate of change."""
MAX_STEP_SHARE = 0.9
"""A span that makes this much of its change in one step is that step, and no gradual transition."""
MAX_CUT_SHIFT = 0.1
"""Two samples that fit each other this many picture widths apart are a jerk of the camera."""
MAX_TRIES = 6
"""How many overlapping spans are examined in one place. This bounds the time that wild footage takes."""

MIN_CUT_CHANGE = 0.17
"""A cut changes the colours by at least this Hellinger distance. Lower takes jolts for cuts."""
MIN_GRADUAL_CHANGE = 0.3
"""A dissolve, wipe or slide changes the colours by at least this Hellinger distance."""
MAX_NEARBY_CHANGE = 0.5
"""The change beside a transition is at most this share of the change across it."""
MAX_DISSOLVE_NEARBY_CHANGE = 0.66
"""A dissolve is harder to mistake, so the change beside it may reach this share."""
SIMILARITY_PER_CHANGE = 0.35
"""Two scenes may be this much more similar in shapes for each unit of change in their colours."""
MIN_SIMILARITY_DROP = 0.2
"""Similarity that falls by this much marks a cut where colours alone do not."""
MAX_BLEND_ERROR = 0.35
"""A dissolve's pixels may stray this far from lying between its ends. Higher allows more motion."""
MAX_PURE_BLEND_ERROR = 0.05
"""A blend error this small shows a dissolve even if no detail is lost."""
MAX_BLEND_DETAIL = 0.62
"""At most this share of the detail is left midway through a dissolve. Motion blur leaves more."""
MAX_SHAPED_WIPE_ERROR = 0.7
"""In a wipe with no straight edge, the blend error and the nearby change add up to less than this."""
MIN_SEAM = 0.28
"""This share of a slide's moving edge must show. Lower takes a passing post for a slide."""
MIN_REPLACED = 0.7
"""Motion leaves at least this share of a gradual transition's change unexplained."""
MAX_SURVIVING_SHAPES = 0.46
"""Shapes that correlate better than this across a span show a changing filter, and no transition."""
MAX_CUT_SURVIVING_SHAPES = 0.55
"""Shapes that correlate this well across one step seldom show a cut. One step has little motion."""
MAX_HORIZON_CUT_SIMILARITY, MAX_HORIZON_CUT_SURVIVAL = 0.55, 0.7
"""Two views can share a horizon. So below this similarity, shapes may correlate this well across a cut."""
MAX_FLICKER_SURVIVAL = 0.55
"""Amid flicker, shapes survive a cut at most this share as well as they survive the steps beside it."""
MIN_SURVIVAL_BESIDE = 0.2
"""That share means something only if shapes survive those steps this well."""
MAX_RELATIVE_SURVIVAL = 0.7
"""Shapes survive a transition at most this share as well as they survive an equal time beside it."""
MAX_CAMERA_TRAVEL = 0.35
"""The view may move this many picture widths in a transition, besides a slide's one. More is a pan."""
LENGTH_COST = 0.25
"""A transition must gain this much change with each second. Higher leaves its faint ends in the shots."""
MAX_UNEXAMINED_S = 0.8
"""At most this much of a slow transition holds no keyframe."""


class ShotFinder:
    """Cuts one run of frames into shots."""

    def __init__(self, settings: ShotSettings) -> None:
        self._settings = settings
        self.starts_s: list[float] = []
        """When each of the shots so far starts."""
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
        for index in overlays_in_flashes(window, clean, spans):
            window[index], clean[index] = replace(window[index], is_popup=True), True
        for index, sample in enumerate(window):
            if sample.time_s <= self._settled_s or not clean[index]:
                continue
            if index in starts_s and self.starts_s[0] <= self._settled_s < starts_s[index]:
                self.starts_s.append(round(starts_s[index], 6))
            self._settled_s = sample.time_s
            yield len(self.starts_s) - 1, sample
            if sample.time_s >= until_s:
                return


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
        for fade in starmap(Transition, find_fades(self._times_s, self._pictures, self._settings)):
            if not self._only_dims(fade):
                self._claim(fade)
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
                    and shot_cues.blend_error(stack) < MAX_BLEND_ERROR
                ):
                    span = Transition(span.before, spans.pop(0).after)
            yield span

    def _core(self, span: Transition) -> Transition:
        """The middle of a slow transition. Its ends show mostly one shot, and must not go unexamined."""
        middle_s, reach_s = self._times_s[list(span)].mean(), MAX_UNEXAMINED_S / 2
        before, after = np.searchsorted(self._times_s, [middle_s - reach_s, middle_s + reach_s]).tolist()
        return Transition(max(span.before, before - 1), min(span.after, after))

    def _is_free(self, span: Transition) -> bool:
        return not self._claimed[max(span.before, 0) : span.after].any()

    def _claim(self, span: Transition) -> None:
        if self._is_free(span):
            self._claimed[max(span.before, 0) : span.after] = True
            self._spans.append(span)

    def _cuts(self) -> Iterator[Transition]:
        times_s = self._times_s
        steps = np.diagonal(self._distances, 1)
        for step in np.flatnonzero(steps > MIN_CUT_CHANGE).tolist():
            first = int(np.searchsorted(times_s, times_s[step] - SIDE_S))
            last = int(np.searchsorted(times_s, times_s[step + 1] + SIDE_S)) - 1
            earlier, later = steps[first:step][::-1], steps[step + 1 : last]
            # The largest step nearby may be another cut. The second shows footage whose frames repeat.
            nearby = np.sort(np.concatenate([earlier, later]))[-2:-1]
            background = np.concatenate([earlier[:1], later[:1], nearby]).max(initial=0)
            if background < MAX_NEARBY_CHANGE * steps[step] and self._is_cut(step):
                yield Transition(step, step + 1)

    def _inserts(self) -> Iterator[Transition]:
        """A picture that only one sample shows has a cut on each side, and each hides the other."""
        steps = np.pad(np.diagonal(self._distances, 1), 1)
        changes, background = np.minimum(steps[1:-2], steps[2:-1]), np.maximum(steps[:-3], steps[3:])
        stands_out = (changes > MIN_CUT_CHANGE) & (background < MAX_NEARBY_CHANGE * changes)
        for at in (np.flatnonzero(stands_out) + 1).tolist():
            before, insert, after = self._pictures[at - 1 : at + 2]
            if all(shows_another_picture(insert, beside) for beside in (before, after)):
                yield from (Transition(at - 1, at), Transition(at, at + 1))

    def _cuts_amid_flicker(self) -> Iterator[Transition]:
        """Under changing light, colours leap at every step, but shapes change only at a cut."""
        steps = np.diagonal(self._distances, 1)
        peaks = steps[1:-1] > np.maximum(np.maximum(steps[:-2], steps[2:]), MIN_GRADUAL_CHANGE)
        for step in (np.flatnonzero(peaks) + 1).tolist():
            if (
                self._is_free(Transition(step - 1, step + 2))
                and self._breaks_shapes(step)
                and shot_cues.camera_travel(self._pictures[step : step + 2]) < MAX_CUT_SHIFT
            ):
                yield Transition(step, step + 1)

    def _breaks_shapes(self, step: int) -> bool:
        """Whether a step leads to another scene, and keeps far less of the picture than those beside it."""
        across, beside = Transition(step, step + 1), [Transition(at, at + 1) for at in (step - 1, step + 1)]
        similarity = self._similarity(across)
        if similarity >= SAME_SCENE_SIMILARITY:
            return False
        if similarity < min(map(self._similarity, beside)) - MIN_SIMILARITY_DROP:
            return True
        usual = min(map(self._survival, beside))
        return usual >= MIN_SURVIVAL_BESIDE and self._survival(across) < MAX_FLICKER_SURVIVAL * usual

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
            & (distances > MIN_GRADUAL_CHANGE)
            & (background < MAX_DISSOLVE_NEARBY_CHANGE * distances)
        )
        scores = (distances - lead - tail - LENGTH_COST * lengths_s)[befores, afters]
        tries = np.zeros(len(times_s), int)
        for best in np.argsort(-scores):
            span = Transition(int(befores[best]), int(afters[best]))
            if tries[span.before : span.after].max() < MAX_TRIES and self._is_free(span):
                tries[span.before : span.after] += 1
                if self._is_edit(span, background[span] / distances[span]) and self._is_replaced(span):
                    yield span

    def _is_edit(self, span: Transition, background: float) -> bool:
        """Whether a span looks like a dissolve, a slide or a wipe, and not like something that moves."""
        stands_out = background < MAX_NEARBY_CHANGE
        change = float(self._distances[span])
        steps = np.diagonal(self._distances, 1)[span.before : span.after]
        if len(steps) == 1:
            return stands_out
        if steps.max() > MAX_STEP_SHARE * change and steps.sum() < 2 * change:
            return False
        if self._times_s[span.after] - self._times_s[span.before] < SIDE_S:
            return stands_out  # too quick to follow, whatever it is
        stack = self._pictures[span.before : span.after + 1]
        blend_error = shot_cues.blend_error(stack)
        is_blend = blend_error < MAX_PURE_BLEND_ERROR or (
            blend_error < MAX_BLEND_ERROR and shot_cues.least_detail(stack) < MAX_BLEND_DETAIL
        )
        has_seam = stands_out and shot_cues.seam(stack) > MIN_SEAM
        is_shaped_wipe = stands_out and blend_error + background < min(change, MAX_SHAPED_WIPE_ERROR)
        if not (is_blend or has_seam or is_shaped_wipe):
            return False
        if shot_cues.camera_travel(stack) > MAX_CAMERA_TRAVEL + has_seam:
            return False
        # Trails blend a moving picture with itself, which motion explains.
        differs = is_blend or self._similarity(span) < SAME_SCENE_SIMILARITY
        return differs and shot_cues.replaced(stack) > MIN_REPLACED

    def _is_replaced(self, span: Transition) -> bool:
        """A filter that turns hues or pulses the light can pass for a dissolve, but leaves the shapes."""
        if span.after - span.before == 1:
            return self._is_cut(span.before)
        return self._scene_differs(span) and self._survival(span) < min(
            MAX_SURVIVING_SHAPES, MAX_RELATIVE_SURVIVAL * self._survival_beside(span)
        )

    def _is_cut(self, step: int) -> bool:
        span = Transition(step, step + 1)
        if not self._scene_differs(span):
            return False
        survival = self._survival(span)
        return survival < MAX_CUT_SURVIVING_SHAPES or (
            survival < MAX_HORIZON_CUT_SURVIVAL and self._similarity(span) < MAX_HORIZON_CUT_SIMILARITY
        )

    def _only_dims(self, fade: Transition) -> bool:
        """Light that sinks and returns can pass for a fade, but the same shapes show at every step."""
        is_inside = fade.before >= 0 and fade.after < len(self._times_s)
        steps = (Transition(step, step + 1) for step in range(*fade))
        return is_inside and all(self._survival(step) >= MAX_CUT_SURVIVING_SHAPES for step in steps)

    def _survival(self, span: Transition) -> float:
        return shot_cues.surviving_shapes(self._pictures[span.before : span.after + 1])

    def _survival_beside(self, span: Transition) -> float:
        """Motion alone wears shapes down. The calmer side shows how fast, if the shots are long enough."""
        length, end = span.after - span.before, len(self._times_s)
        sides = [Transition(span.before - length, span.before), Transition(span.after, span.after + length)]
        whole = (side for side in sides if side.before >= 0 and side.after < end and self._is_free(side))
        return max(map(self._survival, whole), default=1.0)

    def _scene_differs(self, span: Transition) -> bool:
        limit = SAME_SCENE_SIMILARITY + SIMILARITY_PER_CHANGE * float(self._distances[span])
        return self._similarity(span) < limit

    def _similarity(self, span: Transition) -> float:
        return shot_cues.block_similarity(*shot_cues.without_bars(self._pictures[list(span)]))
