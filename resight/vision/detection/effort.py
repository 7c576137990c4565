"""Which keyframes the detector sees, and at what resolution.

It first sees a few, the anchors. Where two of these disagree it sees the keyframe midway too, and so on.
Elsewhere a straight line between their boxes does as well.
"""

from collections.abc import Sequence

import numpy as np

from resight.settings.vision import DetectionSettings
from resight.vision.detection.boxes import area, iou
from resight.vision.detection.detections import Detections

_SCORE_POWER = 4
"""Makes unsure boxes count for little, since they come and go where nothing moves."""


def choose_anchors(times_s: Sequence[float], shots: Sequence[int], settings: DetectionSettings) -> list[int]:
    """Both ends of each shot, and as few keyframes between them as the settings allow, evenly spread."""
    times, anchors = np.asarray(times_s), []
    for members in np.split(np.arange(len(times)), np.flatnonzero(np.diff(shots)) + 1):
        if len(members):
            steps = np.maximum(np.diff(times[members]) / settings.anchor_gap_s, 1 / settings.anchor_stride)
            way = np.r_[0, steps.cumsum()]
            stops = np.linspace(0, way[-1], 1 + int(np.ceil(way[-1].round(6))))
            anchors += np.unique(np.interp(stops, way, members).round()).astype(int).tolist()
    return anchors


def disagreement(first: Detections, second: Detections) -> float:
    """One minus each box's best IoU in the other keyframe, in a mean where large, sure boxes count most."""
    overlaps = iou(first.boxes[:, None], second.boxes)
    misses = 1 - np.r_[overlaps.max(1, initial=0), overlaps.max(0, initial=0)]
    weights = np.concatenate([np.sqrt(area(one.boxes)) * one.scores**_SCORE_POWER for one in (first, second)])
    return float(weights @ misses / max(weights.sum(), 1e-9))


def pixels_beside(neighbours: Sequence[Detections], settings: DetectionSettings) -> int:
    """Spends pixels where the keyframes nearby show small things, and saves them on close-ups."""
    wanted = sorted(_pixels_for(one, settings) for one in neighbours) or [settings.pixels]
    return wanted[(len(wanted) - 1) // 2]


def _pixels_for(detections: Detections, settings: DetectionSettings) -> int:
    sizes = area(detections.boxes)
    largest = sizes[detections.scores >= settings.sure_score].max(initial=0)
    if largest >= settings.close_size:
        return settings.close_pixels
    specks = detections.scores[sizes < settings.speck_size].sum()
    return (
        settings.far_pixels
        if 0 < largest < settings.far_size or specks >= settings.specks
        else settings.pixels
    )
