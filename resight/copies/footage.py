"""A video as the search for copies sees it, read only where it is looked at."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from resight.models.arrays import Array
from resight.search.frames import Frame
from resight.video.results import PIECE_LENGTH, STRIP_RATE, Summary, strip_length
from resight.video.strip import unpack_thumbnails

HELD_PIECES = 4
"""Decoded pieces of the strip that stay in memory, at 0.6 MB each."""
BAR_RANGE = 0.04
"""A bar's levels vary by less than this share of the picture's range."""
BAR_NOISE = 2
"""Or by no more than this many levels."""


class Footage:
    """`read_frames(start_s, end_s)` gives the described keyframes in a stretch, and `read_piece(number)`
    the bytes of one piece of the strip. What they raise is passed on.
    """

    def __init__(
        self,
        summary: Summary,
        read_frames: Callable[[float, float], Sequence[Frame]],
        read_piece: Callable[[int], bytes],
    ) -> None:
        self.duration_s = summary.duration_s
        self.aspect = summary.width / summary.height
        self.cuts_s = np.array([shot.start_s for shot in summary.shots[1:]])
        self.ticks = strip_length(summary.duration_s)
        self.frames = read_frames
        self._piece = lru_cache(HELD_PIECES)(lambda number: unpack_thumbnails(read_piece(number)))

    def within(self, first: float, stop: float) -> range:
        """The ticks of a stretch that the video has, and at least one."""
        start = min(max(0, round(first)), self.ticks - 1)
        return range(start, min(max(start + 1, round(stop)), self.ticks))

    def ticks_between(self, start_s: float, end_s: float) -> range:
        return self.within(start_s * STRIP_RATE, end_s * STRIP_RATE)

    def thumbnails(self, ticks: range) -> Array:
        return np.stack([self._piece(tick // PIECE_LENGTH)[tick % PIECE_LENGTH] for tick in ticks])


def content_box(thumbnails: Array) -> Array:
    """Left, top, right and bottom, in 0..1, of what lies within any flat bars."""
    high, low = thumbnails.max(0), thumbnails.min(0)
    tolerance = max(BAR_NOISE, BAR_RANGE * int(high.max() - low.min()))
    bounds = []
    for axis in (0, 1):
        busy = np.flatnonzero(high.max(axis) - low.min(axis) > tolerance)
        length = high.shape[1 - axis]
        bounds.append((busy[0] / length, (busy[-1] + 1) / length) if len(busy) else (0, 1))
    return np.array(bounds, float).T.ravel()
