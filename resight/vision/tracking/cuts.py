"""Follows objects over a doubtful cut, which is one that has the same background on both sides.

An effect can pass for a transition, and a jump cut changes no scene. The shots stay apart, and the
tracklets that show one object on both sides get the same track number.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, product

import numpy as np

from resight.settings.vision import TrackingSettings
from resight.vision.detection.boxes import interpolate
from resight.vision.tracking.stitching import Track, jump_cost, similarity_gain
from resight.vision.tracking.tracklets import Tracklet

MAX_GAP_S = 1.5
"""An object may go unseen for this long around the cut."""
_MARGIN_S = 0.01
"""This keeps each tracklet within its own shot."""


@dataclass(frozen=True)
class TrackedShot:
    start_s: float
    tracks: dict[Tracklet, Track]
    follows_doubtful_cut: bool


def join_over_cuts(shots: Iterable[TrackedShot], settings: TrackingSettings) -> Iterator[list[Tracklet]]:
    """Yield each shot's tracklets, once the next shot has shown which of them go on."""
    earlier: dict[Tracklet, Track] = {}
    joined: dict[Tracklet, Tracklet] = {}
    unused = count()
    for shot in shots:
        if shot.follows_doubtful_cut:
            for first, second in _pairs(earlier, shot.tracks, settings):
                so_far = joined.get(first) or replace(first, track=next(unused))
                joined[first], joined[second] = _bridged(so_far, second, shot.start_s)
        yield [joined.pop(one, one) for one in earlier]
        earlier = shot.tracks
    yield [joined.pop(one, one) for one in earlier]


def _bridged(first: Tracklet, second: Tracklet, cut_s: float) -> tuple[Tracklet, Tracklet]:
    """Put the second on the first's track, and carry both through the transition, which has no keyframes."""
    second = replace(second, track=first.track)
    ends_s = np.array([first.times_s[-1], second.times_s[0]])
    if not ends_s[0] + _MARGIN_S < cut_s < ends_s[1] - _MARGIN_S:
        return first, second
    box = interpolate(ends_s, np.array([first.boxes[-1], second.boxes[0]]), np.array([cut_s]))
    return (
        replace(first, times_s=np.r_[first.times_s, cut_s - _MARGIN_S], boxes=np.r_[first.boxes, box]),
        replace(second, times_s=np.r_[cut_s + _MARGIN_S, second.times_s], boxes=np.r_[box, second.boxes]),
    )


def _pairs(
    before: dict[Tracklet, Track], after: dict[Tracklet, Track], settings: TrackingSettings
) -> Iterator[tuple[Tracklet, Tracklet]]:
    """Pair the tracklets that agree in appearance and place, surest first, and each at most once."""
    gains = {
        (first, second): _gain(before[first], after[second], gap_s, settings)
        for first, second in product(before, after)
        if (gap_s := second.times_s[0] - first.times_s[-1]) <= MAX_GAP_S
    }
    paired: set[Tracklet] = set()
    for pair in sorted(gains, key=lambda pair: -gains[pair]):
        if gains[pair] > 0 and paired.isdisjoint(pair):
            paired.update(pair)
            yield pair


def _gain(first: Track, second: Track, gap_s: float, settings: TrackingSettings) -> float:
    last_box, next_box = first.boxes[max(first.boxes)], second.boxes[min(second.boxes)]
    return similarity_gain(first, second, settings) - jump_cost(
        last_box[None], next_box[None], np.array([gap_s])
    )


def extend_by_track(
    objects: Iterable[Sequence[Tracklet]], others: Iterable[Tracklet]
) -> tuple[list[list[Tracklet]], list[list[Tracklet]]]:
    """Add each other tracklet to the object on its track. Return the objects, and those made of the rest."""
    extended, new = [list(own) for own in objects], []
    owners = {one.track: own for own in extended for one in own}
    for one in others:
        owner = None if one.track is None else owners.get(one.track)
        if owner and not any(map(one.coincides, owner)):
            owner.append(one)
        else:
            new.append([one])
            owners[one.track] = new[-1]
    return extended, new
