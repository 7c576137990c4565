"""Sightings, and how the pieces found in neighbouring chunks become one."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from resight.models.arrays import Array
from resight.vision.detection.boxes import area, interpolate, intersection, iou

SAME_THING = 0.4
"""The share of the smaller box that two trajectories have in common, while both last, if they are one."""
MAX_GAP_S = 0.2
STAYED = 0.4
"""The IoU from which a thing stayed in place over such a gap, as an overlay does at a cut."""


@dataclass(frozen=True, slots=True)
class Sighting:
    """One appearance of an example in a video, with its box over time."""

    video_id: str
    score: float
    """How sure the sighting is, in 0..1."""
    confident: bool
    boxes: Array
    """Rows of time_s, x, y, w, h, in order of time."""
    partial: bool = False
    """A part of the example is surely there, but a region of it differs or is lost."""

    @property
    def is_match(self) -> bool:
        """Whether the example, or at least a part of it, is surely there."""
        return self.confident or self.partial


def joined(pieces: Iterable[Sighting]) -> list[Sighting]:
    """Best first. A piece that meets a better one lengthens it, unless only the better is a match."""
    videos: dict[str, list[Sighting]] = {}
    for piece in sorted(pieces, key=lambda piece: -piece.score):
        apart: list[Sighting] = []
        same: list[Sighting] = []
        for other in videos.get(piece.video_id, []):
            (same if _meet(other, piece) else apart).append(other)
        whole, *rest = sorted([*same, piece], key=lambda each: -each.score)
        if whole.is_match and not piece.is_match:
            continue
        boxes = whole.boxes
        for other in rest:
            times_s = other.boxes[:, 0]
            boxes = np.vstack(
                [other.boxes[times_s < boxes[0, 0]], boxes, other.boxes[times_s > boxes[-1, 0]]]
            )
        videos[piece.video_id] = [*apart, replace(whole, boxes=boxes)]
    return sorted((each for own in videos.values() for each in own), key=lambda each: -each.score)


def _meet(first: Sighting, second: Sighting) -> bool:
    start_s = max(first.boxes[0, 0], second.boxes[0, 0])
    end_s = min(first.boxes[-1, 0], second.boxes[-1, 0])
    if start_s - end_s > MAX_GAP_S:
        return False
    ours, theirs = (
        interpolate(rows[:, 0], rows[:, 1:], np.linspace(start_s, end_s, 3).clip(rows[0, 0], rows[-1, 0]))
        for rows in (first.boxes, second.boxes)
    )
    if start_s >= end_s:
        return first.is_match and second.is_match and bool(iou(ours, theirs).max() > STAYED)
    return bool((intersection(ours, theirs) > SAME_THING * np.minimum(area(ours), area(theirs))).any())
