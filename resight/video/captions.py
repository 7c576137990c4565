"""Notices a caption or a code that comes and goes between two keyframes, so that it gets one of its own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from resight.video.picture import Pixels
from resight.video.samples import Sample

LONG_SIDE = 320
"""Frames are sampled at this size without averaging, which would turn thin, outlined letters grey."""
MIN_EDGE = 50
"""Grey levels between two neighbouring pixels at the side of a stroke."""
MAX_NOISE, MIN_CHANGE = 10, 30
"""A pixel is still if it changes by at most the first, and has changed if by more than the second."""
MIN_DENSITIES = {(40, 5): 0.16, (32, 24): 0.075}
"""The share of a window that the sides of strokes fill: in a small word, and in a code or large letters."""
MIN_STROKES = 32
MIN_GONE = 0.3
"""A caption has gone once this share of its strokes has changed."""
MIN_GROWTH = 1.2


@dataclass(frozen=True, slots=True)
class _Unseen:
    sample: Sample
    luma: Pixels
    strokes: Pixels
    count: int


class CaptionWatch:
    """Follows the dense, still strokes that the last keyframe does not show. Give it one shot's samples."""

    def __init__(self, first: Sample) -> None:
        self._keyframe = self._previous = _luma(first)
        self._unseen: _Unseen | None = None

    def missed(self, sample: Sample) -> Sample | None:
        """Take the next sample. Return an earlier one if it showed strokes that have now gone unseen."""
        luma, previous, unseen = _luma(sample), self._previous, self._unseen
        self._previous = luma
        if (
            unseen
            and np.count_nonzero(unseen.strokes & _differs(luma, unseen.luma)) > MIN_GONE * unseen.count
        ):
            self._keyframe, self._unseen = unseen.luma, None
            return unseen.sample
        strokes = _dense_strokes(luma, _differs(luma, self._keyframe) & ~_differs(luma, previous, MAX_NOISE))
        if (count := np.count_nonzero(strokes)) > MIN_GROWTH * (unseen.count if unseen else 0):
            self._unseen = _Unseen(sample, luma, strokes, int(count))
        return None

    def keep(self) -> None:
        """Note that the latest sample is a keyframe."""
        self._keyframe, self._unseen = self._previous, None


def overlays_in_flashes(
    samples: Sequence[Sample], clean: Pixels, transitions: Iterable[tuple[int, int]]
) -> Iterator[int]:
    """Yield the middle of each flash that has strokes of its own, as a brief white card or code does."""
    in_flash = ~clean
    for before, after in transitions:
        in_flash[before + 1 : after] = False
    for start, stop in np.flatnonzero(np.diff(in_flash, prepend=False, append=False)).reshape(-1, 2).tolist():
        middle, beside = (start + stop) // 2, _luma(samples[start - 1])
        slopes = cv2.morphologyEx(beside, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        if _dense_strokes(_luma(samples[middle]), slopes < MIN_CHANGE).any():
            yield middle


def _dense_strokes(luma: Pixels, where: Pixels) -> Pixels:
    """Mark the sides of strokes, among some pixels, where they lie as close together as in text."""
    dense = np.zeros(luma.shape, bool)
    sides = where & _differs(luma, np.roll(luma, 1, axis=1), MIN_EDGE)
    if np.count_nonzero(sides) >= MIN_STROKES:
        for window, density in MIN_DENSITIES.items():
            dense |= cv2.blur(sides * np.uint8(255), window) > round(density * 255)
    return sides & dense


def _luma(sample: Sample) -> Pixels:
    return cv2.resize(
        sample.frame.luma(), sample.frame.display.size(LONG_SIDE), interpolation=cv2.INTER_NEAREST
    )


def _differs(one: Pixels, other: Pixels, levels: int = MIN_CHANGE) -> Pixels:
    return cv2.absdiff(one, other) > levels
