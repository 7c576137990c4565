"""RootSIFT points and their full descriptors."""

import cv2
import numpy as np

from resight.models.arrays import Array

_BINS = np.arange(128).reshape(4, 4, 8)
MIRRORED_BINS = _BINS[::-1, :, -np.arange(8)].ravel()
"""The order of a descriptor's bins once the picture is mirrored."""
INVERTED_BINS = _BINS[::-1, ::-1].ravel()
"""The order of its bins once light and dark are swapped, which turns the point by half a circle."""

BLUR = 1.6
"""The sigma of the finest scale, in pixels of the doubled picture, as Lowe chose it."""
LEAST_BLUR = 1.1
"""OpenCV takes the doubled picture to have a blur of one already."""
CELLS = 12
"""Along the long side. Points compete within a cell, or a dim thing in a busy picture would keep none."""
CROWDING_EASE = 3
"""Added to a point's rank in its cell before its strength is divided by it. Higher evens points out less."""


def root_sift(grey: Array, max_points: int, min_contrast: float, blur: float = BLUR) -> tuple[Array, Array]:
    """Rows of x, y, size and angle, strongest first, and a unit descriptor for each."""
    detector = cv2.SIFT.create(0, 3, min_contrast, 10, max(blur, LEAST_BLUR), True)
    found, histograms = detector.detectAndCompute(grey, None)
    if not found:
        return np.zeros((0, 4), np.float32), np.zeros((0, 128), np.float32)
    rows = np.array([(*each.pt, each.size, each.angle, each.response) for each in found], np.float32)
    kept = np.argsort(-_strength(rows, max(grey.shape)), kind="stable")[:max_points]
    points, histograms = rows[kept, :4], histograms[kept]
    points[:, :2] += 0.5
    points[:, 3] = np.radians(points[:, 3])
    return points, np.sqrt(histograms / np.maximum(histograms.sum(1, keepdims=True), 1))


def _strength(rows: Array, long_side: int) -> Array:
    """Contrast, counting for more in a large point, which outlasts blur, and for less in a crowded cell."""
    sizes, contrasts = rows[:, 2], rows[:, 4]
    cells = (rows[:, :2] * (CELLS / long_side)).astype(int) @ [1, CELLS]
    order = np.lexsort((-contrasts, cells))
    ranks = np.empty(len(rows))
    ranks[order] = np.arange(len(rows)) - np.searchsorted(cells[order], cells[order])
    return np.asarray(contrasts * np.sqrt(sizes) / (ranks + CROWDING_EASE))
