"""Turns peaks into terms for the inverted index. A term describes three peaks that lie near each other.

Its shape is two intervals of pitch and a ratio of two times, which no change of speed or pitch alters. Its
place is the coarse pitch and length of the triplet. That makes terms rare, so a query is asked once for
each likely change.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from resight.models.arrays import Array
from resight.video.sound_peaks import RIVAL_S, rivals

VERSION = 1
"""Raise this with any change that alters the terms of some peaks, so that they get another collection."""
WINDOW_S = 6.0
"""A point of the index, or a query, holds the triplets that begin within so many seconds."""
MIN_GAP_S, MAX_GAP_S = 0.1, 1.5
MAX_OCTAVES = 1.4
"""How far from a triplet's first peak the other two may lie."""
FOLLOWERS = 64
STEPS_AN_OCTAVE = 36
RATIO_STEPS = 28
PLACE_OCTAVES = 0.5
"""The size of a place, both in pitch and in the logarithm of length."""


class Density(NamedTuple):
    """How many triplets are made."""

    max_rivals: int
    """A peak begins triplets if fewer than this many stronger ones are near it."""
    partners: int
    """It makes one with each pair of so many of the strongest peaks that follow it."""


INDEXED = Density(3, 4)
DENSE = Density(4, 6)
"""A voice or noise puts its own peaks among the strongest, so a query reaches further down."""
MEDIUM = Density(3, 5)


class Change(NamedTuple):
    """What turns another sound into this one, as logarithms to base 2."""

    speed: float
    pitch: float


UNCHANGED = Change(0, 0)
_STEP = 0.3
LIKELY_CHANGES = (
    UNCHANGED,
    *(
        Change(step, step) for step in (_STEP, -_STEP, 2 * _STEP, -2 * _STEP)
    ),  # played faster or slower, as a tape is
    *(Change(step, 0) for step in (_STEP, -_STEP)),
    *(Change(0, step) for step in (_STEP, -_STEP)),
    *(Change(1, 0), Change(1, 1), Change(-1, 0)),  # the 2x and 0.5x that editors offer
)
"""Each finds a sound whose real change lies within about 0.25 of it, and a clear one from farther."""


@dataclass(frozen=True, slots=True)
class Triplets:
    """Each array has a row for each triplet, and a column for each of its peaks."""

    times_s: Array
    octaves: Array

    @property
    def lengths_s(self) -> Array:
        return np.asarray(self.times_s[:, 1] + self.times_s[:, 2] - 2 * self.times_s[:, 0])

    def terms(self, change: Change = UNCHANGED) -> Array:
        """Return the term that each triplet had before a change."""
        lengths_s, first = self.lengths_s, self.octaves[:, 0]
        digits = (
            ((self.octaves[:, 1] - first) * STEPS_AN_OCTAVE, 128),
            ((self.octaves[:, 2] - first) * STEPS_AN_OCTAVE, 128),
            ((self.times_s[:, 1] - self.times_s[:, 0]) / lengths_s * RATIO_STEPS, 32),
            ((first - change.pitch) / PLACE_OCTAVES, 16),
            ((np.log2(lengths_s) + change.speed) / PLACE_OCTAVES, 16),
        )
        terms = np.zeros(len(first), np.int64)
        for digit, base in digits:
            terms = terms * base + np.rint(digit).astype(np.int64) % base
        return terms


def between(peaks: Array, start_s: float, end_s: float) -> Array:
    """Return the peaks of some seconds, in a time that the others do not change."""
    times_s = peaks["time_s"]
    return peaks[bisect_left(times_s, start_s) : bisect_left(times_s, end_s)]


def windows(peaks: Array) -> range:
    """Number the windows of a sound. Window k begins at k * WINDOW_S."""
    return range(int(peaks["time_s"][-1] // WINDOW_S) + 1 if len(peaks) else 0)


def window_triplets(peaks: Array, window: int, density: Density, margin_s: float = 0) -> Triplets:
    start_s, end_s = window * WINDOW_S - margin_s, (window + 1) * WINDOW_S + margin_s
    near = between(peaks, start_s - RIVAL_S, end_s + MAX_GAP_S + RIVAL_S)
    times_s, octaves = near["time_s"].astype(np.float64), near["octave"].astype(np.float32)
    ranks = rivals(near)
    [firsts] = np.nonzero((ranks < density.max_rivals) & (times_s >= start_s) & (times_s < end_s))

    followers = np.searchsorted(times_s, times_s[firsts] + MIN_GAP_S)[:, None] + np.arange(FOLLOWERS)
    fits = followers < len(near)
    followers = followers.clip(max=len(near) - 1)
    fits &= times_s[followers] - times_s[firsts, None] < MAX_GAP_S
    fits &= np.abs(octaves[followers] - octaves[firsts, None]) < MAX_OCTAVES
    weaknesses = ranks - near["level"].astype(np.float32)
    best = np.argsort(np.where(fits, weaknesses[followers], np.inf), axis=1)[:, : density.partners]
    partners, fits = np.take_along_axis(followers, best, 1), np.take_along_axis(fits, best, 1)

    one, other = _pairs(density.partners)
    rows, pairs = np.nonzero(fits[:, other])
    second, third = partners[rows, one[pairs]], partners[rows, other[pairs]]
    is_lower = octaves[second] < octaves[third]
    members = np.column_stack(
        [firsts[rows], np.where(is_lower, second, third), np.where(is_lower, third, second)]
    )
    return Triplets(times_s[members], octaves[members])


def window_terms(peaks: Array, window: int) -> Array:
    """Return the distinct terms by which a window is indexed."""
    return np.unique(window_triplets(peaks, window, INDEXED).terms())


def indexed_terms(peaks: Array) -> Iterator[tuple[int, Array]]:
    """Yield the number and the terms of each window that has any."""
    for window in windows(peaks):
        if len(terms := window_terms(peaks, window)):
            yield window, terms


@cache
def _pairs(count: int) -> tuple[Array, ...]:
    return np.triu_indices(count, 1)
