"""Decides whether the detector's word for a track can be believed."""

from collections.abc import Sequence

import numpy as np

from resight.models.arrays import Array

SURE_SCORE = 0.99
"""Two detections must reach this score. A thing that the detector has no class for seldom does so twice."""
SURE_MEAN_SCORE = 0.95
SURE_CLASS_SHARE = 0.9
"""One class must take this share of the probability over the whole track."""


def is_sure(classes: Array, scores: Sequence[float], keyframes: int) -> bool:
    """`classes` is the sum over the track's detections. In a shot of one keyframe, one detection will do."""
    is_confirmed = sum(score >= SURE_SCORE for score in scores) >= min(2, keyframes)
    is_one_class = classes.max() >= SURE_CLASS_SHARE * classes.sum()
    return bool(is_confirmed and is_one_class and np.mean(scores) >= SURE_MEAN_SCORE)
