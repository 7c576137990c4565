"""Compares the pixels of two frames whose hashes are near."""

from dataclasses import dataclass

import cv2
import numpy as np

from resight.models.arrays import Array
from resight.vision.instance_search.regions import agrees_throughout

SIDE = 192
"""Pixels of the square in which two pictures are correlated. Different words still differ at this size."""
MIN_CORRELATION = 0.6
OTHER_COLOUR = 48
"""Levels by which a channel differs between two colours that nobody would confuse."""
MAX_RECOLOURED = 0.15
"""The pixels of a graphic that may have another colour, as a share of those that are not its background."""


@dataclass(frozen=True, slots=True)
class Overlay:
    """Two pictures in colour, of one shape, with the upload's turned to lie as the entry's does."""

    banked: Array
    shown: Array
    correlation: float
    """Of their detail, from 0 to 1. A negative correlates as the picture itself does."""

    def is_similar(self) -> bool:
        return self.correlation >= MIN_CORRELATION

    def is_identical(self, *, is_graphic: bool) -> bool:
        """A filter leaves a photograph what it was. A flag or a sign in other colours is another."""
        if is_graphic and self._is_recoloured():
            return False
        return agrees_throughout(_grey(self.banked), _grey(self.shown))

    def _is_recoloured(self) -> bool:
        banked, shown = (
            cv2.GaussianBlur(each, (0, 0), 1.5).astype(int) for each in (self.banked, self.shown)
        )
        background = np.median(banked, axis=(0, 1))
        changed, drawn = ((np.abs(banked - each).max(2) > OTHER_COLOUR).sum() for each in (shown, background))
        return bool(changed > MAX_RECOLOURED * drawn)


def overlay(banked: Array, shown: Array) -> Overlay:
    """Turn or mirror the upload's picture in the way that fits the entry's best."""
    ours = _detail(banked)
    correlations = [abs(float(np.vdot(ours, each))) for each in _orientations(_detail(shown))]
    # A symmetric picture fits in several ways, of which the first is the least surprising.
    best = int(np.argmax(np.round(correlations, 2) - 0.02 * (np.arange(len(correlations)) > 0)))
    shown = np.ascontiguousarray(_orientations(shown)[best])
    size = min(banked.shape[1], shown.shape[1]), min(banked.shape[0], shown.shape[0])
    first, second = (cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (banked, shown))
    return Overlay(first, second, correlations[best])


def _orientations(picture: Array) -> list[Array]:
    return [np.rot90(side, turns) for side in (picture, picture[:, ::-1]) for turns in range(4)]


def _detail(picture: Array) -> Array:
    """A unit vector. The border is left out, since it may hold a line of the margin that was cut off."""
    square = cv2.resize(_grey(picture), (SIDE, SIDE), interpolation=cv2.INTER_AREA)[3:-3, 3:-3]
    fine, coarse = (cv2.GaussianBlur(square.astype(np.float32), (0, 0), sigma) for sigma in (1.5, 4))
    return np.asarray((fine - coarse) / (np.linalg.norm(fine - coarse) + 1e-6))


def _grey(picture: Array) -> Array:
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
