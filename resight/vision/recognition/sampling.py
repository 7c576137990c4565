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
MIN_CHANGE = 24
"""A keyframe is new if some cell of its thumbnail differs by this many levels from the last that was new."""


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
        yield from (Sample(own[each], *span) for each, span in zip(chosen, pairwise(bounds_s), strict=True))


def without_repeats(pictures: Iterable[Picture]) -> Iterator[Picture | None]:
    """Pass on the pictures, with None in place of each that shows nothing new."""
    last = None
    for picture in pictures:
        thumbnail = cv2.resize(picture, THUMBNAIL, interpolation=cv2.INTER_AREA)
        if last is None or cv2.absdiff(thumbnail, last).max() >= MIN_CHANGE:
            last = thumbnail
            yield picture
        else:
            yield None
