"""From the detector's candidates to the detections of one keyframe."""

from dataclasses import dataclass

import numpy as np

from resight.models.arrays import Array
from resight.models.detector import Detector, Encoding
from resight.settings.vision import DetectionSettings
from resight.vision.detection.boxes import area, clipped, intersection, iou


@dataclass(frozen=True)
class Detections:
    """In falling order of score."""

    boxes: Array
    scores: Array
    classes: Array
    """Detections × classes: the probability of each, summing to one."""

    def __len__(self) -> int:
        return len(self.boxes)


def select(probabilities: Array, boxes: Array, settings: DetectionSettings) -> Detections:
    """Keep the likely candidates, and one of those that share a box, whatever their classes.

    An unsure box inside a better one of its class is a part of that object.
    """
    # The two best classes count together, so that a doubt between cat and dog does not hide the animal.
    scores = np.partition(probabilities, -min(2, probabilities.shape[1]))[:, -2:].sum(1).clip(max=1)
    likely = np.flatnonzero((scores >= settings.weak_score) & (area(boxes) > 0))
    likely = likely[np.argsort(-scores[likely], kind="stable")]
    pairs, labels = (boxes[likely, None], boxes[likely]), probabilities[likely].argmax(1)
    is_part = (intersection(*pairs) > settings.part_share * area(pairs[0])) & (labels[:, None] == labels)
    unsure = scores[likely, None] < settings.sure_score
    overlaps = (iou(*pairs) > settings.duplicate_iou) | (is_part & unsure)
    kept = np.ones(len(likely), bool)
    for rank in range(len(likely)):
        kept[rank] = not (overlaps[rank, :rank] & kept[:rank]).any()
    chosen = likely[kept]
    return Detections(
        boxes[chosen], scores[chosen], probabilities[chosen] / probabilities[chosen].sum(1)[:, None]
    )


def detect(
    detector: Detector, encoding: Encoding, settings: DetectionSettings, attention: Array | None = None
) -> Detections:
    """Without a map of attention, the detector looks everywhere alike."""
    probabilities, boxes = detector.decode(
        encoding, np.ones(encoding.grid) if attention is None else attention
    )
    return select(probabilities, clipped(boxes), settings)
