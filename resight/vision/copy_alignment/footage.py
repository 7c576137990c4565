"""A video as the search for copies sees it, read only where it is looked at."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile

import cv2
import numpy as np

from resight.models.arrays import Array
from resight.video.results import PIECE_LENGTH, STRIP_RATE, AnyFrame, Keyframe, Shot, Summary, strip_length
from resight.video.strip import pack_thumbnails, unpack_thumbnails
from resight.vision.local_features.described_frames import DescribedFrame, decoded

HELD_PIECES = 4
"""Decoded pieces of the strip that stay in memory, at 0.6 MB each."""
BAR_RANGE = 0.04
"""A bar's levels vary by less than this share of the picture's range."""
BAR_NOISE = 2
"""A bar's levels may always vary by this many levels, however narrow the picture's range."""
STILL_LEVELS = 5
"""A picture is frozen while no block of 4 × 4 pixels changes by more. The strip's own noise is less."""


class Footage:
    """`read_frames(start_s, end_s)` gives the described keyframes in a stretch, `read_piece(number)`
    the bytes of one piece of the strip, and `read_keyframes(time_s)` the keyframes just before and after a
    time within its shot, or the one at that time. What they raise is passed on.
    """

    is_negative = False

    def __init__(
        self,
        summary: Summary,
        read_frames: Callable[[float, float], Sequence[DescribedFrame]],
        read_piece: Callable[[int], bytes],
        read_keyframes: Callable[[float], Sequence[Keyframe]] = lambda _: (),
    ) -> None:
        self.duration_s = summary.duration_s
        self.renditions = [(each.start_s, each.end_s) for each in summary.renditions] or [
            (0, summary.duration_s)
        ]
        """The start and end of the main track, then of whatever else a player could show."""
        self.played_s = self.renditions[0][1]
        self.aspect = summary.width / summary.height
        self.cuts_s = np.array([shot.start_s for shot in summary.shots[1:]])
        self.ticks = strip_length(summary.duration_s)
        self.frames = read_frames
        self.keyframes = read_keyframes
        unpack = lru_cache(1)(unpack_thumbnails)  # the pieces of a frozen picture have the same bytes
        self._piece = lru_cache(HELD_PIECES)(lambda number: unpack(read_piece(number)))

    def within(self, first: float, stop: float) -> range:
        """The ticks of a stretch that the video has, and at least one."""
        start = min(max(0, round(first)), self.ticks - 1)
        return range(start, min(max(start + 1, round(stop)), self.ticks))

    def ticks_between(self, start_s: float, end_s: float) -> range:
        return self.within(start_s * STRIP_RATE, end_s * STRIP_RATE)

    def thumbnails(self, ticks: range) -> Array:
        return np.stack([self._thumbnail(tick) for tick in ticks])

    def picture(self, keyframe: Keyframe) -> Array:
        """A keyframe's grey pixels."""
        return decoded(keyframe)

    def snapshot(self, keyframe: Keyframe) -> "Footage":
        """One keyframe as a video of one tick."""
        picture, size = self.picture(keyframe), self._piece(0).shape[:0:-1]
        piece = pack_thumbnails([cv2.resize(picture, size, interpolation=cv2.INTER_AREA)])
        summary = Summary(
            1 / STRIP_RATE, picture.shape[1], picture.shape[0], (Shot(0, 1 / STRIP_RATE),), None
        )
        return Footage(summary, lambda *_: (), lambda _: piece)

    def shot_around(self, tick: int) -> range:
        """The ticks of the shot that a tick is in."""
        bounds = [0, *np.rint(self.cuts_s * STRIP_RATE).astype(int).tolist(), self.ticks]
        after = bisect_right(bounds, tick, hi=len(bounds) - 1)
        return self.within(bounds[after - 1], bounds[after])

    def is_frozen(self, ticks: range) -> bool:
        return self._frozen_for(ticks) == len(ticks)

    def frozen_around(self, tick: int) -> range:
        """The ticks on both sides of one for which its picture stays on the screen."""
        before, after = self._frozen_for(range(tick, -1, -1)), self._frozen_for(range(tick, self.ticks))
        return range(tick + 1 - before, tick + after)

    def _thumbnail(self, tick: int) -> Array:
        return np.asarray(self._piece(tick // PIECE_LENGTH)[tick % PIECE_LENGTH])

    def _frozen_for(self, ticks: range) -> int:
        """How many of some ticks in a row show the picture of the first."""
        thumbnails = map(self._thumbnail, ticks)
        blocks = (
            cv2.resize(each, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA) for each in thumbnails
        )
        first = next(blocks)
        return 1 + sum(
            1 for _ in takewhile(lambda each: cv2.norm(each, first, cv2.NORM_INF) <= STILL_LEVELS, blocks)
        )


class Negative(Footage):
    """A video with light and dark swapped."""

    is_negative = True

    def __init__(self, positive: Footage) -> None:
        vars(self).update(vars(positive))
        self.frames = lambda start_s, end_s: [
            replace(frame, features=frame.features.inverted()) for frame in positive.frames(start_s, end_s)
        ]

    def thumbnails(self, ticks: range) -> Array:
        return 255 - super().thumbnails(ticks)

    def picture(self, keyframe: Keyframe) -> Array:
        return 255 - super().picture(keyframe)


def keyframes_around(keyframes: Sequence[AnyFrame], shots: Sequence[Shot], time_s: float) -> list[AnyFrame]:
    """Return the keyframes just before and after a time within its shot, or the one at that time."""
    shot = max(0, bisect_right(shots, time_s, key=lambda each: each.start_s) - 1)
    after = bisect_right(keyframes, time_s, key=lambda each: each.time_s)
    near = [each for each in keyframes[max(0, after - 1) : after + 1] if each.shot == shot]
    return [each for each in near if each.time_s == time_s] or near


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
