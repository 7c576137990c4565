"""The local features of one picture, which search by example and copies share."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from resight.models.arrays import Array, Picture
from resight.search.sift import root_sift
from resight.search.vocabulary import vocabulary
from resight.settings.search import FeatureSettings


@dataclass(frozen=True, slots=True)
class Features:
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

    def select(self, which: Array | slice) -> Features:
        return Features(
            self.width, self.height, self.points[which], self.descriptors[which], self.words[which]
        )

    def mirrored(self) -> Features:
        """The features of the picture flipped from left to right."""
        points = self.points * np.array([-1, 1, 1, -1], np.float32) + np.array(
            [self.width, 0, 0, np.pi], np.float32
        )
        return self._transformed(points, vocabulary().mirror_signs)

    def inverted(self) -> Features:
        """The features of the picture with light and dark swapped."""
        return self._transformed(
            self.points + np.array([0, 0, 0, np.pi], np.float32), vocabulary().inversion_signs
        )

    def _transformed(self, points: Array, signs: Array) -> Features:
        points[:, 3] %= 2 * np.pi
        descriptors = self.descriptors * signs
        return replace(self, points=points, descriptors=descriptors, words=vocabulary().words(descriptors))


def extract(picture: Picture, settings: FeatureSettings) -> Features:
    """Describe a colour or grey picture, shrunk to the settings' long side if it is larger."""
    grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    if max(grey.shape) > settings.long_side:
        grey = scaled(grey, settings.long_side)
    points, full = root_sift(grey, settings.max_points, settings.min_contrast)
    descriptors = vocabulary().compact(full)
    return Features(grey.shape[1], grey.shape[0], points, descriptors, vocabulary().words(descriptors))


def scaled(picture: Array, long_side: int) -> Array:
    factor = long_side / max(picture.shape[:2])
    size = [max(1, round(side * factor)) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if factor < 0.7 else cv2.INTER_LINEAR)
