"""Samples a tracklet's appearance."""

import numpy as np

from resight.detection.boxes import area, crop, interpolate
from resight.detection.cells import unit
from resight.models.arrays import Array, Picture
from resight.models.embedder import Embedder
from resight.settings.vision import ReidSettings
from resight.tracking.tracklets import Tracklet


def choose_views(tracklet: Tracklet, keyframe_times_s: Array, settings: ReidSettings) -> dict[int, Array]:
    """Boxes by keyframe: from each stretch of the tracklet, where it was seen large and mid-stretch."""
    seen = np.flatnonzero(np.isin(keyframe_times_s, tracklet.times_s))
    count = min(settings.views, 1 + int(tracklet.duration_s / settings.view_gap_s), len(seen))
    views = {}
    for stretch in np.array_split(seen, count):
        boxes = interpolate(tracklet.times_s, tracklet.boxes, keyframe_times_s[stretch])
        best = (np.sqrt(area(boxes)) * (1 - 0.2 * np.linspace(-1, 1, len(stretch)) ** 2)).argmax()
        views[int(stretch[best])] = boxes[best]
    return views


def embed_view(picture: Picture, box: Array, embedder: Embedder) -> Array:
    return unit(embedder(crop(picture, box)).summary)
