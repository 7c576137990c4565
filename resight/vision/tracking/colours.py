"""Describes the colours of a box, which a detector's backbone has learnt to ignore."""

import cv2
import numpy as np

from resight.models.arrays import Array, Picture, unit
from resight.vision.detection.boxes import crop

NEUTRAL_SIMILARITY = 0.65
"""In steady light, this similarity of colours speaks neither for a match nor against it."""
STEADY_SIMILARITY = 0.95
"""Two pictures whose colours are less similar than this differ in light, or in what they show."""
CHANGED_SIMILARITY = 0.35
"""Below this similarity of two pictures, only colours in a standard light are compared."""

_STANDARD_MEAN, _STANDARD_SPREAD = 120, 55
_NOISE_SPREAD = 5
"""This much is added to a picture's spread of levels, so that a flat picture's noise is not enlarged."""
_BINS = (4, 12, 12)
"""Lightness changes with the light, so it is binned more coarsely than the two axes of hue."""
_RANGES = (0, 256, 68, 188, 68, 188)
_ROWS, _COLUMNS = 24, 12
_STRIPES = 2
_CENTRE = np.outer(np.hanning(_ROWS + 8)[4:-4], np.hanning(_COLUMNS + 2)[1:-1]).astype(np.float32)


def colours(picture: Picture, boxes: Array) -> Array:
    """Return four unit histograms a box: its own and its picture's, as shown and then in a standard light."""
    small = np.ascontiguousarray(picture[::2, ::2])
    return np.concatenate([_histograms(_bins(one), boxes) for one in (small, _relit(small))], axis=1)


def colour_evidence(first: Array, second: Array) -> Array:
    """Say by how much each of the first boxes is more like each of the second than is neutral.

    Colours as shown best tell objects apart, so those in a standard light count only as the light changes.
    And an object's colours can agree only as far as those of the pictures around it do.
    """
    similarities = first.transpose(1, 0, 2) @ second.transpose(1, 2, 0)
    own, pictures = similarities[0::2], similarities[1::2]
    shown, relit = own - NEUTRAL_SIMILARITY * np.minimum(pictures / STEADY_SIMILARITY, 1)
    change = np.interp(pictures[0], (CHANGED_SIMILARITY, STEADY_SIMILARITY), (1, 0))
    return np.asarray((1 - change) * shown + change * relit)


def _relit(picture: Picture) -> Picture:
    """Give a picture a standard brightness and contrast, and no colour cast."""
    means, spreads = cv2.meanStdDev(picture)
    gain = _STANDARD_SPREAD / (spreads.mean() + _NOISE_SPREAD)
    return cv2.transform(picture, np.c_[gain * np.eye(3), _STANDARD_MEAN - gain * means])


def _histograms(bins: Array, boxes: Array) -> Array:
    """In a box, central colours and those that are rare in the picture count most."""
    size = int(np.prod(_BINS))
    halves = np.array(
        [np.bincount(half.ravel(), minlength=size) for half in np.array_split(bins[::2, ::2], _STRIPES)]
    )
    rarity = np.tile(1 / np.sqrt(halves.sum(0) / halves.sum() + 0.01), _STRIPES)
    stripes = (np.arange(_ROWS) * _STRIPES // _ROWS * size)[:, None]
    histograms = np.empty((len(boxes), 2, _STRIPES * size), np.float32)
    histograms[:, 1] = halves.ravel()
    for histogram, box in zip(histograms, boxes, strict=True):
        sampled = cv2.resize(crop(bins, box), (_COLUMNS, _ROWS), interpolation=cv2.INTER_NEAREST)
        histogram[0] = rarity * np.bincount((sampled + stripes).ravel(), _CENTRE.ravel(), _STRIPES * size)
    return unit(np.sqrt(histograms))


def _bins(picture: Picture) -> Array:
    light, red, blue = cv2.split(cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb))
    return np.asarray(cv2.LUT(light, _TABLES[0]) + cv2.LUT(red, _TABLES[1]) + cv2.LUT(blue, _TABLES[2]))


def _table(axis: int) -> Array:
    low, high = _RANGES[2 * axis : 2 * axis + 2]
    # Half a bin's shift puts grey in the middle of a bin, where noise does not move it to the next.
    steps = (np.arange(256) - low) * _BINS[axis] / (high - low) + (0.5 if axis else 0)
    return np.asarray(steps.clip(0, _BINS[axis] - 1).astype(np.int16) * int(np.prod(_BINS[axis + 1 :])))


_TABLES = [_table(axis) for axis in range(3)]
