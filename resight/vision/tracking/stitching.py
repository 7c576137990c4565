"""Joins, with hindsight, the pieces that occlusion or a sudden move made of one object's track."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from resight.models.arrays import Array
from resight.settings.vision import TrackingSettings
from resight.vision.detection.cells import unit
from resight.vision.tracking import cpsn
from resight.vision.tracking.motion import measure
from resight.vision.tracking.tracks import Track


def stitch(tracks: Sequence[Track], times_s: Array, settings: TrackingSettings) -> list[Track]:
    """Merge tracks that never share a keyframe, most alike first. `tracks` come in order of their starts.

    A whole track's mean look is far steadier than one detection's, so it can settle what the
    tracker had to leave open.
    """
    starts_s = [times_s[min(track.boxes)] for track in tracks]
    pairs = [
        (gain, first, second)
        for first, track in enumerate(tracks)
        for second in range(
            first + 1, bisect_right(starts_s, times_s[max(track.boxes)] + settings.stitch.gap_s)
        )
        if (gain := _gain(track, tracks[second], times_s, settings)) > 0
    ]
    owners = list(range(len(tracks)))

    def owner(number: int) -> int:
        while owners[number] != number:
            number = owners[number]
        return number

    for _, first, second in sorted(pairs, reverse=True):
        first, second = sorted((owner(first), owner(second)))
        if _gain(tracks[first], tracks[second], times_s, settings) > 0:
            tracks[first].absorb(tracks[second])
            owners[second] = first
    return [track for number, track in enumerate(tracks) if owners[number] == number]


def _gain(first: Track, second: Track, times_s: Array, settings: TrackingSettings) -> float:
    """The log-odds that two tracks are one."""
    if not first.boxes.keys().isdisjoint(second.boxes):
        return -np.inf
    stitch = settings.stitch
    gain = stitch.colour_weight * (unit(first.colours) @ unit(second.colours) - stitch.neutral_colour)
    gain -= settings.class_weight * (1 - unit(np.sqrt(first.classes)) @ unit(np.sqrt(second.classes)))
    if settings.cpsn.enabled:
        likeness = cpsn.similarity(
            unit(first.appearance)[None], unit(second.appearance)[None], settings.cpsn
        )[0]
        gain += stitch.appearance_weight * (likeness - stitch.neutral_appearance)
    if gain <= 0:
        return float(gain)

    boxes = first.boxes | second.boxes
    joints = np.array(
        [(a, b) for a, b in pairwise(sorted(boxes)) if (a in first.boxes) != (b in first.boxes)]
    )
    before, after = (measure(np.array([boxes[number] for number in side])) for side in joints.T)
    size = np.exp((before[:, 2:] + after[:, 2:]).mean(1) / 2)
    reach = size * (stitch.reach + stitch.speed * np.diff(times_s[joints])[:, 0])
    jumps = np.linalg.norm((after - before)[:, :2], axis=1) / reach
    growth = (after - before)[:, 2:].mean(1) / stitch.growth
    return float(gain - (jumps**2 + growth**2).mean())
