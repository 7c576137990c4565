"""Bends a tracklet's straight lines to the optical flow of the strip, where the detector did not look."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from resight.models.arrays import Array
from resight.video.results import STRIP_RATE
from resight.vision.detection.boxes import area, clipped, crop, interpolate
from resight.vision.tracking.tracklets import Tracklet

MIN_GAP_S = 0.4
"""Between boxes that are closer in time than this, a straight line does as well."""
MIN_SIZE = 0.01
"""An object that fills less of the picture than this is lost in the strip."""
CORE_SHARE = 0.6
"""Only the flow in this share of a box's sides counts. More lets the background in."""
MIN_BEND = 0.03
"""A path gets more boxes if it strays from its line by this many box sizes."""


@dataclass(eq=False)
class _Leg:
    """A leg is the straight line between two of a tracklet's boxes."""

    ends_s: Array
    ticks: Array
    """These number the thumbnails whose middles lie along it."""
    boxes: Array
    """Each of those thumbnails has a box on the line."""
    steps: list[Array] = field(default_factory=list)
    """The picture under each box moves this far by the next thumbnail."""

    @property
    def times_s(self) -> Array:
        return (self.ticks + 0.5) / STRIP_RATE

    def bends(self) -> Array:
        """Return how far the flow's path strays from its own straight line, so that its drift cancels out."""
        path = np.cumsum([np.zeros(2), *self.steps], axis=0)
        beyond = (self.ends_s - self.times_s[[0, -1]]) * STRIP_RATE
        ends = path[[0, -1]] + beyond[:, None] * np.array([self.steps[0], self.steps[-1]])
        return np.asarray(path - interpolate(self.ends_s, ends, self.times_s))


def follow_flow(tracklets: Sequence[Tracklet], thumbnail: Callable[[int], Array]) -> list[Tracklet]:
    """Add boxes where an object swerved, or the camera shook. Thumbnails are asked for in order of time."""
    legs = [_legs(tracklet) for tracklet in tracklets]
    wanted: dict[int, list[tuple[_Leg, Array]]] = defaultdict(list)
    for leg in (leg for own in legs for leg in own):
        cores = leg.boxes + (1 - CORE_SHARE) * np.c_[leg.boxes[:, 2:] / 2, -leg.boxes[:, 2:]]
        for tick, core in zip(leg.ticks[:-1].tolist(), cores, strict=False):
            wanted[tick].append((leg, core))

    optical_flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    optical_flow.setFinestScale(1)
    for tick in sorted(wanted):
        flow = optical_flow.calc(thumbnail(tick), thumbnail(tick + 1), np.empty(0, np.float32))
        for leg, core in wanted[tick]:
            moves = np.sort(crop(flow, core)[::2, ::2].reshape(-1, 2), axis=0)
            leg.steps.append(moves[len(moves) // 2] / flow.shape[1::-1])
    return [_bent(tracklet, own) for tracklet, own in zip(tracklets, legs, strict=True)]


def _legs(tracklet: Tracklet) -> list[_Leg]:
    times_s, large = tracklet.times_s, area(tracklet.boxes) >= MIN_SIZE
    legs = []
    for first in np.flatnonzero((np.diff(times_s) >= MIN_GAP_S) & large[:-1] & large[1:]):
        ends_s, ends = times_s[first : first + 2], tracklet.boxes[first : first + 2]
        ticks = np.arange(math.floor(ends_s[0] * STRIP_RATE + 0.5), math.ceil(ends_s[1] * STRIP_RATE - 0.5))
        legs.append(_Leg(ends_s, ticks, interpolate(ends_s, ends, (ticks + 0.5) / STRIP_RATE)))
    return legs


def _bent(tracklet: Tracklet, legs: Sequence[_Leg]) -> Tracklet:
    rows = [np.c_[tracklet.times_s, tracklet.boxes]]
    for leg in legs:
        places, sizes, bends = leg.boxes[:, :2], leg.boxes[:, 2:], leg.bends()
        if (np.abs(bends) > MIN_BEND * sizes).any():
            rows.append(np.c_[leg.times_s, clipped(np.c_[places + bends, sizes])])
    merged = np.concatenate(rows)
    merged = merged[merged[:, 0].argsort()]
    return replace(tracklet, times_s=merged[:, 0], boxes=merged[:, 1:])
