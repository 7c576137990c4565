"""Extracts the local features of one picture, which search by example and copies share: RootSIFT points."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from resight.models.arrays import Array, Picture
from resight.settings.search import FeatureSettings
from resight.vision.local_features.vocabulary import vocabulary

_BINS = np.arange(128).reshape(4, 4, 8)
MIRRORED_BINS = _BINS[::-1, :, -np.arange(8)].ravel()
"""The order of a descriptor's bins once the picture is mirrored."""
INVERTED_BINS = _BINS[::-1, ::-1].ravel()
"""The order of its bins once light and dark are swapped, which rotates the point by half a circle."""

BLUR = 1.6
"""The sigma of the finest scale, in pixels of the doubled picture, as Lowe chose it."""
LEAST_BLUR = 1.1
"""OpenCV takes the doubled picture to have a blur of one already."""
CELLS = 12
"""Points compete within cells, this many along the long side, so that a dim thing keeps some too."""
DENSITY_PENALTY_EASE = 3
"""A point's strength is divided by its rank in its cell plus this. Higher evens points out less."""

MIN_CONTRAST = 0.015
"""This is SIFT's contrast threshold. Lower finds points in dark or smooth footage, and in noise."""


@dataclass(frozen=True, slots=True)
class LocalFeatures:
    """A picture's points, strongest first."""

    width: int
    height: int
    """Pixels of the picture as it was analysed."""
    points: Array
    """Rows of x, y and size in those pixels, and angle in radians, clockwise from the x axis."""
    descriptors: Array
    """A row of signed bytes for each point, DESCRIPTOR_LENGTH long."""
    words: Array

    def __len__(self) -> int:
        return len(self.points)

    def select(self, which: Array | slice) -> LocalFeatures:
        return LocalFeatures(
            self.width, self.height, self.points[which], self.descriptors[which], self.words[which]
        )

    def mirrored(self) -> LocalFeatures:
        """The features of the picture flipped from left to right."""
        points = self.points * np.array([-1, 1, 1, -1], np.float32) + np.array(
            [self.width, 0, 0, np.pi], np.float32
        )
        return self._transformed(points, vocabulary().mirror_signs)

    def inverted(self) -> LocalFeatures:
        """The features of the picture with light and dark swapped."""
        return self._transformed(
            self.points + np.array([0, 0, 0, np.pi], np.float32), vocabulary().inversion_signs
        )

    def _transformed(self, points: Array, signs: Array) -> LocalFeatures:
        points[:, 3] %= 2 * np.pi
        descriptors = self.descriptors * signs
        return replace(self, points=points, descriptors=descriptors, words=vocabulary().words(descriptors))


def extract(picture: Picture, settings: FeatureSettings) -> LocalFeatures:
    """Describe a colour or grey picture, shrunk to the settings' long side if it is larger."""
    grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    width, height = _size(grey, min(settings.long_side, max(grey.shape)))
    sampled = scaled(grey, min(settings.sampled_side, max(width, height)))
    sampling = max(sampled.shape) / max(width, height)
    points, full = root_sift(sampled, settings.max_points, MIN_CONTRAST, BLUR * sampling)
    points[:, :3] *= width / sampled.shape[1], height / sampled.shape[0], 1 / sampling
    descriptors = vocabulary().compact(full)
    return LocalFeatures(width, height, points, descriptors, vocabulary().words(descriptors))


def scaled(picture: Array, long_side: int) -> Array:
    """Resize a picture so that its long side has so many pixels."""
    skips = long_side < max(picture.shape[:2]) / 2
    interpolation = cv2.INTER_AREA if skips else cv2.INTER_LINEAR
    return cv2.resize(picture, _size(picture, long_side), interpolation=interpolation)


def _size(picture: Array, long_side: int) -> tuple[int, int]:
    width, height = (
        max(1, round(side * long_side / max(picture.shape[:2]))) for side in picture.shape[1::-1]
    )
    return width, height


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
    return np.asarray(contrasts * np.sqrt(sizes) / (ranks + DENSITY_PENALTY_EASE))
