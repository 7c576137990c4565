"""Joins, with hindsight, the pieces that occlusion or a sudden move made of one object's track."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from resight.models.arrays import Array, unit
from resight.settings.vision import TrackingSettings
from resight.vision.detection.boxes import clipped
from resight.vision.tracking import cpsn
from resight.vision.tracking.motion import measure


@dataclass(eq=False)
class Track:
    boxes: dict[int, Array]
    """By the keyframe's position in the shot."""
    scores: list[float]
    credible: int
    """How many of its detections could have started a track."""
    classes: Array
    """The sum of its detections' class probabilities."""
    colours: Array
    """The sum of its detections' colours."""
    appearance: Array
    """The sum of its detections' CPSN cells."""

    def absorb(self, other: "Track") -> None:
        self.boxes |= other.boxes
        self.scores += other.scores
        self.credible += other.credible
        self.classes = self.classes + other.classes
        self.colours = self.colours + other.colours
        self.appearance = self.appearance + other.appearance

    def path(self, keyframe_times_s: Array) -> tuple[Array, Array]:
        """Times and boxes. It came and went somewhere between two keyframes: halfway is the best guess."""
        numbers = sorted(self.boxes)
        times_s, boxes = list(keyframe_times_s[numbers]), [self.boxes[number] for number in numbers]
        for end, inner, beyond in ((0, 1, numbers[0] - 1), (-1, -2, numbers[-1] + 1)):
            if 0 <= beyond < len(keyframe_times_s):
                step_s = (keyframe_times_s[beyond] - times_s[end]) / 2
                box = boxes[end].copy()
                if len(numbers) > 1:
                    change = boxes[end] - boxes[inner]
                    box[:2] += (change[:2] + change[2:] / 2) * min(
                        step_s / (times_s[end] - times_s[inner]), 0.5
                    )
                place = len(boxes) if end else 0
                times_s.insert(place, times_s[end] + step_s)
                boxes.insert(place, box)
        return np.array(times_s), clipped(np.array(boxes))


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
