"""Composes test pictures, blue first as OpenCV has them."""

from functools import cache

import cv2
import numpy as np

from resight.models.samples import sample_pictures
from resight.vision.detection.boxes import crop

SIZE = (576, 320)
WHOLE = np.array([0.0, 0.0, 1.0, 1.0])


@cache
def _samples():
    return sample_pictures()


def photo(name, size=SIZE):
    return cv2.resize(_samples()[name], size, interpolation=cv2.INTER_AREA)


def pasted(background, name, box, oval=False):
    """The background with a sample photo in a box, or in the ellipse that the box holds."""
    picture = background.copy()
    place = crop(picture, np.array(box))
    rows, columns = np.indices(place.shape[:2])
    inside = np.hypot(rows / place.shape[0] - 0.5, columns / place.shape[1] - 0.5) < (0.5 if oval else 1)
    place[inside] = photo(name, place.shape[1::-1])[inside]
    return picture


def plain(level=128):
    return np.full((*SIZE[::-1], 3), level, np.uint8)
