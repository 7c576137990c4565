"""Holds what every scorer shares: the ingested set, ratios, and the overlap of objects with labels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from resight.library import Library
from resight.models.arrays import Array
from resight.v1.analysis_pb2 import Box, Object
from resight.v1.video_pb2 import Outcome, Video
from resight.vision.detection.boxes import area, interpolate, iou

Progress = Callable[[Outcome, int], None] | None
"""This is called with each video's outcome and the number of videos."""

FOUND_OVERLAP = 0.3
"""From this overlap an object counts as the labelled one."""


@dataclass(frozen=True)
class IngestedSet:
    library: Library
    truth: dict[str, dict[str, Any]]
    """This maps each video's id to its labels."""

    def videos(self) -> Iterator[tuple[Video, dict[str, Any]]]:
        return ((self.library.show(video_id), labels) for video_id, labels in self.truth.items())


def share(part: float, whole: float) -> float:
    """Divide, counting a share of nothing as one, since nothing was got wrong."""
    return part / whole if whole else 1.0


def f1(hits: int, found: int, true: int) -> float:
    return share(2 * hits, found + true)


def rows_of(boxes: Iterable[Box]) -> Array:
    return np.array([[box.time_s, box.x, box.y, box.w, box.h] for box in boxes])


def boxes_at(found: Object, times_s: Array) -> Array:
    """Return the object's box at each time, which is empty where it is absent."""
    boxes = np.zeros((len(times_s), 4))
    for tracklet in found.tracklets:
        rows = rows_of(tracklet.boxes)
        own = interpolate(rows[:, 0], rows[:, 1:], times_s)
        boxes = np.where(area(own)[:, None] > 0, own, boxes)
    return boxes


def best_object(
    objects: Sequence[Object], true_boxes: Sequence[Sequence[float]]
) -> tuple[Object | None, float]:
    """Return the object with the highest mean IoU over rows of time and box, and that overlap."""
    truth = np.array(true_boxes)
    overlaps = [float(iou(boxes_at(found, truth[:, 0]), truth[:, 1:]).mean()) for found in objects]
    overlap = max(overlaps, default=0.0)
    return (objects[overlaps.index(overlap)] if overlap >= FOUND_OVERLAP else None), overlap
