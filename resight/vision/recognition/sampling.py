"""Chooses the few keyframes that a whole-frame network looks at, and the seconds that each stands for."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Protocol

import cv2
import numpy as np

from resight.models.arrays import Picture

INTERVAL_S = 1.0
"""A shot is sampled about this often, so whatever lasts as long is seen."""
THUMBNAIL = (16, 16)
NOISE_LEVELS = 24
"""A keyframe repeats another if no cell of their thumbnails differs by this much."""
DRIFT_LEVELS = 64
"""While no cell differs by this much, a shot merely drifts, and every other sample will do."""


class Shot(Protocol):
    @property
    def start_s(self) -> float: ...
    @property
    def end_s(self) -> float: ...


class Keyframe(Protocol):
    @property
    def time_s(self) -> float: ...
    @property
    def shot(self) -> int: ...
    @property
    def is_popup(self) -> bool: ...


@dataclass(frozen=True, slots=True)
class Sample:
    keyframe: int
    """This is the keyframe's position among its video's."""
    start_s: float
    end_s: float
    is_sudden: bool
    """It is the first of its shot, or a pop-up."""


def sample_keyframes(shots: Sequence[Shot], keyframes: Sequence[Keyframe]) -> Iterator[Sample]:
    """Cut each shot into equal parts, and take the keyframe nearest to the middle of each.

    The middle keeps clear of transitions. A part's first pop-up is taken too, since it may soon be gone.
    """
    for number, run in groupby(range(len(keyframes)), key=lambda each: keyframes[each].shot):
        shot, own = shots[number], list(run)
        times_s = np.array([keyframes[each].time_s for each in own])
        parts = max(1, round((shot.end_s - shot.start_s) / INTERVAL_S))
        ends_s = np.linspace(shot.start_s, shot.end_s, parts + 1)
        between_s = (times_s[1:] + times_s[:-1]) / 2
        nearest = np.searchsorted(between_s, (ends_s[1:] + ends_s[:-1]) / 2)
        popups = np.flatnonzero([keyframes[each].is_popup for each in own])
        _, firsts = np.unique(np.searchsorted(ends_s, times_s[popups]), return_index=True)
        chosen = np.union1d(nearest, popups[firsts])
        bounds_s = [shot.start_s, *((times_s[chosen[1:]] + times_s[chosen[:-1]]) / 2).tolist(), shot.end_s]
        for place, span in zip(chosen, pairwise(bounds_s), strict=True):
            yield Sample(own[place], *span, is_sudden=place == chosen[0] or keyframes[own[place]].is_popup)


def without_repeats(samples: Iterable[Sample], pictures: Iterable[Picture]) -> Iterator[Picture | None]:
    """Pass on the samples' pictures, with None in place of each that shows nothing new."""
    last, has_skipped = None, False
    for sample, picture in zip(samples, pictures, strict=True):
        thumbnail = cv2.resize(picture, THUMBNAIL, interpolation=cv2.INTER_AREA)
        levels = NOISE_LEVELS if sample.is_sudden or has_skipped else DRIFT_LEVELS
        has_skipped = last is not None and cv2.absdiff(thumbnail, last).max() < levels
        last = last if has_skipped else thumbnail
        yield None if has_skipped else picture
