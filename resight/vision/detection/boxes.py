"""Geometry of boxes: rows of x, y, w, h in 0..1."""

import numpy as np

from resight.models.arrays import Array

TIME_GRACE_S = 0.02
"""How far beyond its first and last box a tracklet still counts as present."""


def area(boxes: Array) -> Array:
    return np.asarray(boxes[..., 2] * boxes[..., 3])


def intersection(first: Array, second: Array) -> Array:
    """The areas shared, broadcasting as arithmetic does."""
    near = np.maximum(first[..., :2], second[..., :2])
    far = np.minimum(first[..., :2] + first[..., 2:], second[..., :2] + second[..., 2:])
    return np.asarray((far - near).clip(0).prod(-1))


def iou(first: Array, second: Array) -> Array:
    """Intersection over union, broadcasting as arithmetic does."""
    shared = intersection(first, second)
    return np.asarray(shared / np.maximum(area(first) + area(second) - shared, 1e-12))


def clipped(boxes: Array) -> Array:
    near, far = boxes[..., :2].clip(0, 1), (boxes[..., :2] + boxes[..., 2:]).clip(0, 1)
    return np.concatenate([near, far - near], axis=-1)


def interpolate(times_s: Array, boxes: Array, at_s: Array) -> Array:
    """A tracklet's boxes at other times. They are empty where it is absent."""
    between = np.stack([np.interp(at_s, times_s, column) for column in boxes.T], axis=-1)
    present = (at_s >= times_s[0] - TIME_GRACE_S) & (at_s <= times_s[-1] + TIME_GRACE_S)
    return np.asarray(between * present[:, None])


def crop(picture: Array, box: Array) -> Array:
    """The rows and columns under a box: never none."""
    rows, columns = picture.shape[:2]
    left, top = min(max(int(box[0] * columns), 0), columns - 1), min(max(int(box[1] * rows), 0), rows - 1)
    right, bottom = round((box[0] + box[2]) * columns), round((box[1] + box[3]) * rows)
    return picture[top : max(bottom, top + 1), left : max(right, left + 1)]
