"""Bends a tracklet's straight lines to the optical flow of the strip, where the detector did not look."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from resight.models.arrays import Array
from resight.settings.vision import FlowSettings
from resight.video.results import STRIP_RATE
from resight.vision.detection.boxes import area, clipped, crop, interpolate
from resight.vision.tracking.tracklets import Tracklet


@dataclass(eq=False)
class _Leg:
    """The straight line between two of a tracklet's boxes."""

    ends_s: Array
    ticks: Array
    """The thumbnails whose middles lie along it."""
    boxes: Array
    """On the line, one for each of those."""
    steps: list[Array] = field(default_factory=list)
    """How far the picture under each box moves by the next thumbnail."""

    @property
    def times_s(self) -> Array:
        return (self.ticks + 0.5) / STRIP_RATE

    def bends(self) -> Array:
        """How far the flow's path strays from its own straight line, so that its drift cancels out."""
        path = np.cumsum([np.zeros(2), *self.steps], axis=0)
        beyond = (self.ends_s - self.times_s[[0, -1]]) * STRIP_RATE
        ends = path[[0, -1]] + beyond[:, None] * np.array([self.steps[0], self.steps[-1]])
        return np.asarray(path - interpolate(self.ends_s, ends, self.times_s))


def follow_flow(
    tracklets: Sequence[Tracklet], thumbnail: Callable[[int], Array], settings: FlowSettings
) -> list[Tracklet]:
    """Add boxes where an object swerved, or the camera shook. Thumbnails are asked for in order of time."""
    legs = [_legs(tracklet, settings) for tracklet in tracklets]
    wanted: dict[int, list[tuple[_Leg, Array]]] = defaultdict(list)
    for leg in (leg for own in legs for leg in own):
        cores = leg.boxes + (1 - settings.core) * np.c_[leg.boxes[:, 2:] / 2, -leg.boxes[:, 2:]]
        for tick, core in zip(leg.ticks[:-1].tolist(), cores, strict=False):
            wanted[tick].append((leg, core))

    optical_flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    optical_flow.setFinestScale(1)
    for tick in sorted(wanted):
        flow = optical_flow.calc(thumbnail(tick), thumbnail(tick + 1), np.empty(0, np.float32))
        for leg, core in wanted[tick]:
            moves = np.sort(crop(flow, core)[::2, ::2].reshape(-1, 2), axis=0)
            leg.steps.append(moves[len(moves) // 2] / flow.shape[1::-1])
    return [_bent(tracklet, own, settings) for tracklet, own in zip(tracklets, legs, strict=True)]


def _legs(tracklet: Tracklet, settings: FlowSettings) -> list[_Leg]:
    times_s, large = tracklet.times_s, area(tracklet.boxes) >= settings.least_size
    legs = []
    for first in np.flatnonzero((np.diff(times_s) >= settings.least_gap_s) & large[:-1] & large[1:]):
        ends_s, ends = times_s[first : first + 2], tracklet.boxes[first : first + 2]
        ticks = np.arange(math.floor(ends_s[0] * STRIP_RATE + 0.5), math.ceil(ends_s[1] * STRIP_RATE - 0.5))
        legs.append(_Leg(ends_s, ticks, interpolate(ends_s, ends, (ticks + 0.5) / STRIP_RATE)))
    return legs


def _bent(tracklet: Tracklet, legs: Sequence[_Leg], settings: FlowSettings) -> Tracklet:
    rows = [np.c_[tracklet.times_s, tracklet.boxes]]
    for leg in legs:
        places, sizes, bends = leg.boxes[:, :2], leg.boxes[:, 2:], leg.bends()
        if (np.abs(bends) > settings.least_bend * sizes).any():
            rows.append(np.c_[leg.times_s, clipped(np.c_[places + bends, sizes])])
    merged = np.concatenate(rows)
    merged = merged[merged[:, 0].argsort()]
    return replace(tracklet, times_s=merged[:, 0], boxes=merged[:, 1:])
