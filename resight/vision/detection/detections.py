"""Turns the detector's candidates into the detections of one keyframe."""

from dataclasses import dataclass

import numpy as np

from resight.models.arrays import Array
from resight.models.detector import Detector, Encoding
from resight.vision.detection.boxes import area, clipped, intersection, iou

MIN_SCORE = 0.3
"""From this score a candidate is a detection, and may continue a track."""
SURE_SCORE = 0.95
"""From this score a detection stands even inside another, and sets the resolution."""
PART_SHARE = 0.8
"""An unsure box is a part of a better one if this share of it lies inside."""
DUPLICATE_IOU = 0.7
"""Two boxes that overlap by more are one. Lower loses people who walk together."""


@dataclass(frozen=True)
class Detections:
    """These are the detections of one keyframe, in falling order of score."""

    boxes: Array
    scores: Array
    classes: Array
    """Each row holds one detection's class probabilities, which sum to one."""

    def __len__(self) -> int:
        return len(self.boxes)


def detect(detector: Detector, encoding: Encoding, attention: Array | None = None) -> Detections:
    """Decode a keyframe's detections. Without a map of attention, the detector looks everywhere alike."""
    probabilities, boxes = detector.decode(
        encoding, np.ones(encoding.grid) if attention is None else attention
    )
    return select(probabilities, clipped(boxes))


def select(probabilities: Array, boxes: Array) -> Detections:
    """Keep the likely candidates, and one of those that share a box, whatever their classes.

    An unsure box inside a better one of its class is a part of that object.
    """
    # The two best classes count together, so that a doubt between cat and dog does not hide the animal.
    scores = np.partition(probabilities, -min(2, probabilities.shape[1]))[:, -2:].sum(1).clip(max=1)
    likely = np.flatnonzero((scores >= MIN_SCORE) & (area(boxes) > 0))
    likely = likely[np.argsort(-scores[likely], kind="stable")]
    pairs, labels = (boxes[likely, None], boxes[likely]), probabilities[likely].argmax(1)
    is_part = (intersection(*pairs) > PART_SHARE * area(pairs[0])) & (labels[:, None] == labels)
    unsure = scores[likely, None] < SURE_SCORE
    overlaps = (iou(*pairs) > DUPLICATE_IOU) | (is_part & unsure)
    kept = np.ones(len(likely), bool)
    for rank in range(len(likely)):
        kept[rank] = not (overlaps[rank, :rank] & kept[:rank]).any()
    chosen = likely[kept]
    return Detections(
        boxes[chosen], scores[chosen], probabilities[chosen] / probabilities[chosen].sum(1)[:, None]
    )
