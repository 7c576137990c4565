"""How well found objects cover labelled boxes."""

from collections.abc import Iterable, Sequence

import numpy as np

from resight.models.arrays import Array
from resight.v1.analysis_pb2 import Box, Object
from resight.vision.detection.boxes import area, interpolate, iou

FOUND_OVERLAP = 0.3
"""The overlap from which an object counts as the labelled one."""


def rows_of(boxes: Iterable[Box]) -> Array:
    return np.array([[box.time_s, box.x, box.y, box.w, box.h] for box in boxes])


def boxes_at(found: Object, times_s: Array) -> Array:
    """The object's box at each time: empty where it is absent."""
    boxes = np.zeros((len(times_s), 4))
    for tracklet in found.tracklets:
        rows = rows_of(tracklet.boxes)
        own = interpolate(rows[:, 0], rows[:, 1:], times_s)
        boxes = np.where(area(own)[:, None] > 0, own, boxes)
    return boxes


def best_object(
    objects: Sequence[Object], true_boxes: Sequence[Sequence[float]]
) -> tuple[Object | None, float]:
    """The object with the highest mean IoU over rows of time and box, and that overlap."""
    truth = np.array(true_boxes)
    overlaps = [float(iou(boxes_at(found, truth[:, 0]), truth[:, 1:]).mean()) for found in objects]
    overlap = max(overlaps, default=0.0)
    return (objects[overlaps.index(overlap)] if overlap >= FOUND_OVERLAP else None), overlap
