"""Extracts the local features of one picture, which search by example and copies share: RootSIFT points."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from resight.models.arrays import Array, Picture, unit
from resight.settings.search import FeatureSettings
from resight.vision.local_features.sift import ScaleSpace
from resight.vision.local_features.vocabulary import vocabulary

_BINS = np.arange(128).reshape(4, 4, 8)
MIRRORED_BINS = _BINS[::-1, :, -np.arange(8)].ravel()
"""The order of a descriptor's bins once the picture is mirrored."""
INVERTED_BINS = _BINS[::-1, ::-1].ravel()
"""The order of its bins once light and dark are swapped, which rotates the point by half a circle."""

FINEST_SAMPLING = 2.0
"""Lowe doubles a picture for the first octave. A third more finds nearly the same points in half the time."""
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
    grey = scaled(grey, min(settings.long_side, max(grey.shape)))
    height, width = grey.shape
    sampling = FINEST_SAMPLING * min(max(settings.sampled_side / settings.long_side, 0.5), 1)
    points, full = root_sift(grey, settings.max_points, MIN_CONTRAST, sampling)
    descriptors = vocabulary().compact(full)
    return LocalFeatures(width, height, points, descriptors, vocabulary().words(descriptors))


def scaled(picture: Array, long_side: int) -> Array:
    """Resize a picture so that its long side has so many pixels."""
    skips = long_side < max(picture.shape[:2]) / 2
    interpolation = cv2.INTER_AREA if skips else cv2.INTER_LINEAR
    size = [max(1, round(side * long_side / max(picture.shape[:2]))) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=interpolation)


def root_sift(
    grey: Array, max_points: int, min_contrast: float, sampling: float = FINEST_SAMPLING
) -> tuple[Array, Array]:
    """Return rows of x, y, size and angle, strongest first, and a unit descriptor for each."""
    space = ScaleSpace(grey, sampling)
    blobs = space.extrema(min_contrast)
    strongest = np.argsort(-_strength(blobs, max(grey.shape)), kind="stable")[:max_points]
    points = space.oriented(blobs[strongest])[:max_points] if len(blobs) else blobs
    histograms = space.histograms(points) if len(points) else np.zeros((0, 128), np.float32)
    return points, unit(np.sqrt(histograms))


def _strength(rows: Array, long_side: int) -> Array:
    """Contrast, counting for more in a large point, which outlasts blur, and for less in a crowded cell."""
    sizes, contrasts = rows[:, 2], rows[:, 3]
    cells = (rows[:, :2] * (CELLS / long_side)).astype(int) @ [1, CELLS]
    order = np.lexsort((-contrasts, cells))
    ranks = np.empty(len(rows))
    ranks[order] = np.arange(len(rows)) - np.searchsorted(cells[order], cells[order])
    return np.asarray(contrasts * np.sqrt(sizes) / (ranks + DENSITY_PENALTY_EASE))
