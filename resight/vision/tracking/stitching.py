"""Joins, with hindsight, the pieces that occlusion or a sudden move made of one object's track."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from resight.models.arrays import Array, unit
from resight.settings.vision import TrackingSettings
from resight.vision.detection.boxes import clipped, iou
from resight.vision.tracking import cpsn
from resight.vision.tracking.colours import colour_evidence
from resight.vision.tracking.motion import measure

MAX_GAP_S = 3.0
"""An absence of up to this long is bridged."""
CLASS_WEIGHT = 3
"""Different classes count these log-odds against a match. Labels flip, so it is no ban."""
COLOUR_WEIGHT = 15
"""A unit of similarity between the mean colours of two tracks is worth these log-odds."""
REACH = 0.5
"""A jump of this many box sizes costs one unit of log-odds."""
REACH_PER_SECOND = 1.0
"""Each second of absence adds this much to the reach."""
GROWTH = 0.4
"""This change in the logarithm of the size costs one unit of log-odds."""
SUCCESSION_GAIN = 4
"""A track that starts just as another ends has these log-odds, as things seldom vanish or appear."""
MAX_SUCCESSION_STEPS = 2
"""The one must start within this many keyframes of the other's end."""
HANDOVER_IOU = 0.3
"""Two tracks may share the keyframe where they meet if their boxes overlap this much, as a trail's do."""


@dataclass(eq=False)
class Track:
    """A track is what is known of one object while its shot is being read."""

    boxes: dict[int, Array]
    """The key is the keyframe's position in the shot."""
    scores: list[float]
    credible: int
    """This many of its detections could have started a track."""
    classes: Array
    """This, `colours` and `appearance` are sums over its detections."""
    colours: Array
    appearance: Array

    def absorb(self, other: "Track") -> None:
        self.boxes |= other.boxes
        self.scores += other.scores
        self.credible += other.credible
        self.classes = self.classes + other.classes
        self.colours = self.colours + other.colours
        self.appearance = self.appearance + other.appearance

    def path(self, keyframe_times_s: Array, span_s: tuple[float, float]) -> tuple[Array, Array]:
        """Return its times and boxes, carried on beyond the first and last keyframes that show it.

        An end lies halfway to the next keyframe that was looked at, or at the shot's end if there is none.
        """
        numbers = sorted(self.boxes)
        times_s, boxes = list(keyframe_times_s[numbers]), [self.boxes[number] for number in numbers]
        bounds_s = np.r_[span_s[0], (keyframe_times_s[1:] + keyframe_times_s[:-1]) / 2, span_s[1]]
        for end, inner, bound_s in ((0, 1, bounds_s[numbers[0]]), (-1, -2, bounds_s[numbers[-1] + 1])):
            if step_s := bound_s - times_s[end]:
                box = boxes[end].copy()
                if len(numbers) > 1:
                    change = boxes[end] - boxes[inner]
                    box[:2] += (change[:2] + change[2:] / 2) * min(
                        step_s / (times_s[end] - times_s[inner]), 0.5
                    )
                place = len(boxes) if end else 0
                times_s.insert(place, bound_s)
                boxes.insert(place, box)
        return np.array(times_s), clipped(np.array(boxes))


def stitch(tracks: Sequence[Track], times_s: Array, settings: TrackingSettings) -> list[Track]:
    """Merge tracks that are never seen apart, most alike first. `tracks` come in order of their starts.

    A whole track's mean appearance is far steadier than one detection's, so it can settle what the
    tracker had to leave open.
    """
    starts_s = [times_s[min(track.boxes)] for track in tracks]
    pairs = [
        (gain, first, second)
        for first, track in enumerate(tracks)
        for second in range(first + 1, bisect_right(starts_s, times_s[max(track.boxes)] + MAX_GAP_S))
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
    """Return the log-odds that two tracks are one. The first starts no later than the second."""
    steps = min(second.boxes) - max(first.boxes)
    if not (first.boxes.keys().isdisjoint(second.boxes) or (steps == 0 and _hands_over(first, second))):
        return -np.inf
    gain = similarity_gain(first, second, settings) + SUCCESSION_GAIN * (0 <= steps <= MAX_SUCCESSION_STEPS)
    if gain <= 0:
        return gain
    boxes = first.boxes | second.boxes
    joints = np.array(
        [(a, b) for a, b in pairwise(sorted(boxes)) if (a in second.boxes) != (b in second.boxes)]
    )
    before, after = (np.array([boxes[number] for number in side]) for side in joints.T)
    return gain - jump_cost(before, after, np.diff(times_s[joints])[:, 0])


def _hands_over(first: Track, second: Track) -> bool:
    shared = max(first.boxes)
    are_tracks = len(first.boxes) > 1 and len(second.boxes) > 1
    return are_tracks and bool(iou(first.boxes[shared], second.boxes[shared]) > HANDOVER_IOU)


def similarity_gain(first: Track, second: Track, settings: TrackingSettings) -> float:
    """Return the log-odds that two tracks are one, by their colours, classes and appearance."""
    gain = COLOUR_WEIGHT * colour_evidence(unit(first.colours)[None], unit(second.colours)[None]).item()
    gain -= CLASS_WEIGHT * (1 - unit(np.sqrt(first.classes)) @ unit(np.sqrt(second.classes)))
    if settings.cpsn.enabled:
        similarity = cpsn.similarity(
            unit(first.appearance)[None], unit(second.appearance)[None], settings.cpsn
        )[0]
        gain += settings.stitch.appearance_weight * (similarity - settings.stitch.neutral_appearance)
    return float(gain)


def jump_cost(boxes_before: Array, boxes_after: Array, gaps_s: Array) -> float:
    """Return the mean log-odds against an object's moving from each box to the next in so many seconds."""
    before, after = measure(boxes_before), measure(boxes_after)
    size = np.exp((before[:, 2:] + after[:, 2:]).mean(1) / 2)
    jumps = np.linalg.norm((after - before)[:, :2], axis=1) / (size * (REACH + REACH_PER_SECOND * gaps_s))
    growth = (after - before)[:, 2:].mean(1) / GROWTH
    return float((jumps**2 + growth**2).mean())
