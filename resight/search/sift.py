"""RootSIFT points and their full descriptors."""

import cv2
import numpy as np

from resight.models.arrays import Array

_BINS = np.arange(128).reshape(4, 4, 8)
MIRRORED_BINS = _BINS[::-1, :, -np.arange(8)].ravel()
"""The order of a descriptor's bins once the picture is mirrored."""
INVERTED_BINS = _BINS[::-1, ::-1].ravel()
"""The order of its bins once light and dark are swapped, which turns the point by half a circle."""


def root_sift(grey: Array, max_points: int, min_contrast: float) -> tuple[Array, Array]:
    """Rows of x, y, size and angle, strongest first, and a unit descriptor for each."""
    detector = cv2.SIFT.create(max_points, 3, min_contrast, 10, 1.6, True)
    found, histograms = detector.detectAndCompute(grey, None)
    if not found:
        return np.zeros((0, 4), np.float32), np.zeros((0, 128), np.float32)
    rows = np.array([(*each.pt, each.size, each.angle, each.response) for each in found], np.float32)
    order = np.argsort(-rows[:, 4], kind="stable")[:max_points]
    points, histograms = rows[order, :4], histograms[order]
    points[:, :2] += 0.5
    points[:, 3] = np.radians(points[:, 3])
    return points, np.sqrt(histograms / np.maximum(histograms.sum(1, keepdims=True), 1))
