"""A whole picture as an object: a place, or a thing that the detector has no word for."""

from collections.abc import Sequence

import cv2
import numpy as np

from resight.models.arrays import Picture
from resight.vision.tracking.tracklets import Tracklet

SCENE = "scene"

_SIDE = 64
_STROKE = 7
"""Strokes up to half this wide, in a picture of `_SIDE` pixels, are lettering or noise."""
_CONTRAST = 10
_LEAST_CONTENT = 0.04


def scene_tracklet(shot: int, times_s: Sequence[float]) -> Tracklet:
    return Tracklet(shot, SCENE, 1.0, np.array(times_s), np.tile([0.0, 0.0, 1.0, 1.0], (len(times_s), 1)))


def is_blank(picture: Picture) -> bool:
    """Whether it shows only a colour or a gradient, with at most captions and a small logo on it."""
    small = cv2.resize(picture, (4 * _SIDE, 4 * _SIDE), interpolation=cv2.INTER_NEAREST)
    solid = cv2.medianBlur(small, 4 * _STROKE + 1)[2::4, 2::4].reshape(-1, 3).astype(np.float32)
    plane = np.c_[np.indices((_SIDE, _SIDE)).reshape(2, -1).T, np.ones(len(solid))]
    flat = np.ones(len(solid), bool)
    for _ in range(2):  # The second fit leaves out what stood out from the first.
        distance = np.abs(solid - plane @ np.linalg.lstsq(plane[flat], solid[flat])[0]).max(1)
        flat = distance <= np.quantile(distance, 0.8)
    return bool((distance > _CONTRAST).mean() < _LEAST_CONTENT)
