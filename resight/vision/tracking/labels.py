"""Decides whether the detector's word for a track can be believed."""

from collections.abc import Sequence

import numpy as np

from resight.models.arrays import Array

CONFIRMING_SCORE = 0.99
"""Two detections must reach this score. A thing that the detector has no class for seldom does so twice."""
SURE_MEAN_SCORE = 0.95
"""The detections of the whole track must reach this score on average."""
SURE_CLASS_SHARE = 0.9
"""One class must take this share of the probability over the whole track."""


def is_sure(classes: Array, scores: Sequence[float], keyframes: int) -> bool:
    """Tell whether a track's label is sure. In a shot of one keyframe, one detection will do.

    `classes` is the sum of the class probabilities of the track's detections.
    """
    is_confirmed = sum(score >= CONFIRMING_SCORE for score in scores) >= min(2, keyframes)
    is_one_class = classes.max() >= SURE_CLASS_SHARE * classes.sum()
    return bool(is_confirmed and is_one_class and np.mean(scores) >= SURE_MEAN_SCORE)
