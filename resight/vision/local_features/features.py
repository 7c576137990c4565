"""The local features of one picture, which search by example and copies share."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from resight.models.arrays import Array, Picture
from resight.settings.search import FeatureSettings
from resight.vision.local_features.sift import BLUR, root_sift
from resight.vision.local_features.vocabulary import vocabulary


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
    width, height = _size(grey, min(settings.long_side, max(grey.shape)))
    sampled = scaled(grey, min(settings.sampled_side, max(width, height)))
    sampling = max(sampled.shape) / max(width, height)
    points, full = root_sift(sampled, settings.max_points, settings.min_contrast, BLUR * sampling)
    points[:, :3] *= width / sampled.shape[1], height / sampled.shape[0], 1 / sampling
    descriptors = vocabulary().compact(full)
    return Features(width, height, points, descriptors, vocabulary().words(descriptors))


def scaled(picture: Array, long_side: int) -> Array:
    skips = long_side < max(picture.shape[:2]) / 2
    interpolation = cv2.INTER_AREA if skips else cv2.INTER_LINEAR
    return cv2.resize(picture, _size(picture, long_side), interpolation=interpolation)


def _size(picture: Array, long_side: int) -> tuple[int, int]:
    width, height = (
        max(1, round(side * long_side / max(picture.shape[:2]))) for side in picture.shape[1::-1]
    )
    return width, height
