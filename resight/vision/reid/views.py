"""Which pictures of an object are looked at, and which of its looks are kept."""

from collections.abc import Sequence

import numpy as np

from resight.models.arrays import Array
from resight.settings.reid import ViewSettings
from resight.vision.detection.boxes import area, interpolate
from resight.vision.reid.looks import Look, mean_look
from resight.vision.tracking.tracklets import Tracklet

INDEX_WEIGHTS = (1, 2, 1)
"""Of a look's parts in the index, which only proposes candidates."""


def choose_views(tracklet: Tracklet, keyframe_times_s: Array, most: int, gap_s: float) -> dict[int, Array]:
    """Boxes by keyframe: from each stretch of the tracklet, where it was seen large and mid-stretch."""
    seen = np.flatnonzero(np.isin(keyframe_times_s, tracklet.times_s))
    count = min(most, 1 + int(tracklet.duration_s / gap_s), len(seen))
    views = {}
    for stretch in np.array_split(seen, count):
        boxes = interpolate(tracklet.times_s, tracklet.boxes, keyframe_times_s[stretch])
        best = (np.sqrt(area(boxes)) * (1 - 0.2 * np.linspace(-1, 1, len(stretch)) ** 2)).argmax()
        views[int(stretch[best])] = boxes[best]
    return views


def looks_to_keep(looks: Sequence[Look], settings: ViewSettings) -> list[Look]:
    """An object's mean look, then the views least like any kept so far: its front and its back, say."""
    kept = [mean_look(looks)]
    vectors = np.array([look.vector(INDEX_WEIGHTS) for look in looks])
    nearness = vectors @ kept[0].vector(INDEX_WEIGHTS)
    while len(kept) < settings.an_object and nearness.min() < settings.distinct_similarity:
        farthest = int(nearness.argmin())
        kept.append(Look(looks[farthest].parts, looks[farthest].stripes))
        nearness = np.maximum(nearness, vectors @ vectors[farthest])
    return kept
