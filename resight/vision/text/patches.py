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
MAX_NOISE = 30
"""A pixel of an opaque letter changes by at most this many grey levels, whatever moves behind it."""
MIN_OPAQUE, MIN_KEPT = 0.3, 0.7
"""This share of a still line's detail is its letters', and this share of each letter must stay."""
REACH = 6
"""A line that has moved is looked for within this many pixels of where the detector puts it."""
MAX_RESIZING = 1.25


class Similarity(IntEnum):
    OTHER = 0
    ALIKE = 1
    """It seems the same, but a change of one letter could be hidden."""
    SAME = 2


class Patch:
    """The pixels of a line, as they were when it was read. Corners that it is given have its own shape."""

    def __init__(self, picture: Picture, corners: Array) -> None:
        length, height = self._sides = sides_of(corners)
        scale = min(1, HEIGHT / height)
        self._size = max(1, round(length * scale)), max(1, round(height * scale))
        self._shape = corners - corners.mean(axis=0)
        self._steps = (corners[[1, 3]] - corners[0]) / np.array(self._size, np.float32)[:, None]
        self._grey = self._sampled(picture, corners)
        self._detail = _detail(self._grey)
        self._letters: Array | None = None
        """The strength of the detail that is known to be the letters', and not the background's."""

    def similarity(self, picture: Picture, corners: Array) -> Similarity:
        grey = self._sampled(picture, corners)
        first, second = self._detail, _detail(grey)
        correlations = self._share(2 * first * second, first**2 + second**2)
        if correlations.min() >= MIN_CORRELATION:
            return Similarity.SAME
        # A changed letter stands out from a line that otherwise agrees. A moving background disturbs it all.
        if np.median(correlations) < UNDISTURBED_CORRELATION and correlations.min() >= MIN_ALIKE:
            return Similarity.ALIKE
        if self._letters is None:
            return Similarity.OTHER
        # The floor keeps the gaps between letters, where only stray pixels were learnt, from counting.
        unchanged, floor = np.abs(grey - self._grey) <= MAX_NOISE, self._letters.mean()
        kept = self._share(self._letters * unchanged + floor, self._letters + floor)
        return Similarity.ALIKE if kept.min() >= MIN_KEPT else Similarity.OTHER

    def learn_letters(self, picture: Picture, corners: Array) -> bool:
        """Take what is unchanged in a picture with the same text for the letters. Say whether enough is."""
        strength = self._detail**2 if self._letters is None else self._letters
        letters = strength * (np.abs(self._sampled(picture, corners) - self._grey) <= MAX_NOISE)
        if is_still := bool(letters.sum() > MIN_OPAQUE * (self._detail**2).sum()):
            self._letters = letters
        return is_still

    def near(self, picture: Picture, detected: Array) -> Array | None:
        """Return the corners at which the patch is, if that is about where a line was detected."""
        (length, height), (own_length, own_height) = sides_of(detected), self._sides
        if abs(length - own_length) > height / 2 or not 1 / MAX_RESIZING < height / own_height < MAX_RESIZING:
            return None
        corners = self._shape + detected.mean(axis=0)
        around = _detail(self._sampled(picture, corners, REACH))
        *_, best = cv2.minMaxLoc(cv2.matchTemplate(around, self._detail, cv2.TM_CCOEFF_NORMED))
        corners = corners + np.subtract(best, REACH, dtype=np.float32) @ self._steps
        return corners if self.similarity(picture, corners) else None

    def _share(self, part: Array, whole: Array) -> Array:
        """Divide one map by another within each letter's width. Where both are faint, it is near one."""
        letter = (max(1, self._size[1] // 2), 1)
        above, below = (cv2.blur(each.mean(axis=0, keepdims=True), letter) for each in (part, whole))
        return np.asarray((above + 2 * FLAT_VARIANCE) / (below + 2 * FLAT_VARIANCE))

    def _sampled(self, picture: Picture, corners: Array, margin: int = 0) -> Array:
        transform = np.c_[self._steps.T, corners[0] - margin * self._steps.sum(axis=0)]
        size = (self._size[0] + 2 * margin, self._size[1] + 2 * margin)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        pixels = cv2.warpAffine(picture, transform, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY).astype(np.float32)


def _detail(grey: Array) -> Array:
    """Keep the strokes, without the noise and the broad shapes behind them."""
    return np.asarray(cv2.GaussianBlur(grey, (3, 3), 0) - cv2.blur(grey, (7, 7)))
