"""Tells whether a line of text is the one that was read before, by its pixels."""

from enum import IntEnum

import cv2
import numpy as np

from resight.models.arrays import Array, Picture
from resight.vision.text.lines import sides_of

HEIGHT = 24
"""A line is compared at this height, or at its own if that is less."""
MIN_CORRELATION = 0.9
"""Every letter's width of a line must correlate this well, so that one changed letter is noticed."""
UNDISTURBED_CORRELATION = 0.95
MIN_ALIKE = 0.45
FLAT_VARIANCE = 60
"""Variance that is added to both sides, so that two blank stretches agree whatever their noise."""
REACH = 6
"""A line that has moved is looked for within this many pixels of where the detector puts it."""
MAX_RESIZING = 1.25


class Similarity(IntEnum):
    OTHER = 0
    ALIKE = 1
    """It seems the same, but a change of one letter could be hidden."""
    SAME = 2


class Patch:
    """The pixels of a line, as they were when it was read."""

    def __init__(self, picture: Picture, corners: Array) -> None:
        length, height = self._sides = sides_of(corners)
        self._shape = corners - corners.mean(axis=0)
        self._scale = min(1, HEIGHT / height)
        self._size = max(1, round(length * self._scale)), max(1, round(height * self._scale))
        self._pixels = self._sampled(picture, corners)

    def similarity(self, picture: Picture, corners: Array) -> Similarity:
        """Compare the patch with what is at these corners, which have its own shape."""
        first, second = self._pixels, self._sampled(picture, corners)
        letter = (max(1, self._size[1] // 2), 1)

        def mean(values: Array) -> Array:
            return np.asarray(cv2.blur(values.mean(axis=0, keepdims=True), letter))

        def covariance(one: Array, other: Array) -> Array:
            return np.asarray(mean(one * other) - mean(one) * mean(other) + FLAT_VARIANCE)

        correlations = 2 * covariance(first, second) / (covariance(first, first) + covariance(second, second))
        if correlations.min() >= MIN_CORRELATION:
            return Similarity.SAME
        # A changed letter stands out from a line that otherwise agrees. A moving background disturbs it all.
        is_disturbed = np.median(correlations) < UNDISTURBED_CORRELATION
        return Similarity.ALIKE if is_disturbed and correlations.min() >= MIN_ALIKE else Similarity.OTHER

    def near(self, picture: Picture, detected: Array) -> Array | None:
        """Return the corners at which the patch is, if that is about where a line was detected."""
        length, height = sides_of(detected)
        if abs(length - self._sides[0]) > height / 2 or abs(np.log(height / self._sides[1])) > np.log(
            MAX_RESIZING
        ):
            return None
        corners = self._shape + detected.mean(axis=0)
        around = self._sampled(picture, corners, REACH)
        *_, best = cv2.minMaxLoc(cv2.matchTemplate(around, self._pixels, cv2.TM_CCOEFF_NORMED))
        corners = corners + np.subtract(best, REACH, dtype=np.float32) @ self._steps()
        return corners if self.similarity(picture, corners) else None

    def _steps(self) -> Array:
        """Return how far one pixel of the patch reaches in the picture, along the line and across it."""
        return np.asarray((self._shape[[1, 3]] - self._shape[0]) / np.c_[list(self._size)], np.float32)

    def _sampled(self, picture: Picture, corners: Array, margin: int = 0) -> Array:
        """Return the line level, with its strokes and without the broad shapes behind them."""
        steps = self._steps()
        transform = np.c_[steps.T, corners[0] - margin * steps.sum(axis=0)]
        size = (self._size[0] + 2 * margin, self._size[1] + 2 * margin)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        pixels = cv2.warpAffine(picture, transform, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY).astype(np.float32)
        return np.asarray(cv2.GaussianBlur(grey, (3, 3), 0) - cv2.blur(grey, (7, 7)))
