"""Finds the rows of a picture that may hold small text, at a small part of the detector's cost."""

from collections.abc import Iterable

import cv2
import numpy as np

from resight.models.arrays import Array, Picture

MIN_CHANGE = 20
MIN_EDGE = 40
"""Levels by which some colour differs across the side of a stroke."""
WORD = (32, 8)
MIN_DENSITY = 0.33
"""Small text fills this share of some window of a word's size with the sides of strokes."""
MARGIN = 16
"""The detector is given this many rows above and below such a window."""


def changed_pixels(picture: Picture, examined: Picture, known: Iterable[Array]) -> Array:
    """Mark with 255 the pixels that are near a change since `examined`, and in no known line's corners."""
    changed = cv2.dilate(_exceeds(cv2.absdiff(picture, examined), MIN_CHANGE), np.ones((9, 9), np.uint8))
    for corners in known:
        cv2.fillConvexPoly(changed, corners.round().astype(np.int32), (0,))
    return changed


def rows_with_strokes(picture: Picture, where: Array) -> Array:
    """Mark the rows that are near dense strokes among some pixels."""
    slopes = cv2.convertScaleAbs(cv2.Sobel(picture, cv2.CV_16S, 1, 0, ksize=1))
    densest = cv2.blur(cv2.bitwise_and(_exceeds(slopes, MIN_EDGE), where), WORD).max(axis=1, keepdims=True)
    return cv2.dilate(densest, np.ones((2 * MARGIN + 1, 1), np.uint8))[:, 0] > MIN_DENSITY * 255


def _exceeds(colours: Picture, levels: int) -> Array:
    """Mark with 255 the pixels in which any colour is above some level."""
    return cv2.bitwise_not(cv2.inRange(colours, (0, 0, 0), (levels, levels, levels)))
