"""Describes the colours of a box, which a detector's backbone has learnt to ignore."""

import cv2
import numpy as np

from resight.models.arrays import Array, Picture, unit
from resight.vision.detection.boxes import crop

_BINS = (4, 12, 12)
"""Lightness changes with the light, so it is binned more coarsely than the two axes of hue."""
_RANGES = (0, 256, 68, 188, 68, 188)
_ROWS, _COLUMNS = 24, 12
_STRIPES = 2
_CENTRE = np.outer(np.hanning(_ROWS + 8)[4:-4], np.hanning(_COLUMNS + 2)[1:-1]).astype(np.float32)


def colours(picture: Picture, boxes: Array) -> Array:
    """Return a unit histogram for each box. Central colours, and those rare in the picture, count most."""
    size = int(np.prod(_BINS))
    bins = _bins(picture[::2, ::2])
    rarity = 1 / np.sqrt(np.bincount(bins[::2, ::2].ravel(), minlength=size) / (bins.size / 4) + 0.01)
    stripes = (np.arange(_ROWS) * _STRIPES // _ROWS * size)[:, None]
    histograms = np.empty((len(boxes), _STRIPES * size), np.float32)
    for histogram, box in zip(histograms, boxes, strict=True):
        sampled = cv2.resize(crop(bins, box), (_COLUMNS, _ROWS), interpolation=cv2.INTER_NEAREST)
        histogram[:] = np.bincount((sampled + stripes).ravel(), _CENTRE.ravel(), _STRIPES * size)
    return unit(np.sqrt(histograms * np.tile(rarity, _STRIPES), dtype=np.float32))


def _bins(picture: Picture) -> Array:
    light, red, blue = cv2.split(cv2.cvtColor(np.ascontiguousarray(picture), cv2.COLOR_BGR2YCrCb))
    return np.asarray(cv2.LUT(light, _TABLES[0]) + cv2.LUT(red, _TABLES[1]) + cv2.LUT(blue, _TABLES[2]))


def _table(axis: int) -> Array:
    low, high = _RANGES[2 * axis : 2 * axis + 2]
    # Half a bin's shift puts grey in the middle of a bin, where noise does not move it to the next.
    steps = (np.arange(256) - low) * _BINS[axis] / (high - low) + (0.5 if axis else 0)
    return np.asarray(steps.clip(0, _BINS[axis] - 1).astype(np.int16) * int(np.prod(_BINS[axis + 1 :])))


_TABLES = [_table(axis) for axis in range(3)]
