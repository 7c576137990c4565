"""Chooses the few objects that a video is about, by duration and size."""

from collections import Counter
from collections.abc import Sequence

from resight.reid.scenes import scene_tracklet
from resight.settings.vision import MajorSettings
from resight.tracking.tracklets import Tracklet

_MOMENT_S = 0.04
"""How long a single frame counts as lasting."""


def prominence(tracklet: Tracklet) -> float:
    return (tracklet.duration_s + _MOMENT_S) * tracklet.size


def candidates(
    tracklets: Sequence[Tracklet], shot: int, times_s: Sequence[float], settings: MajorSettings
) -> list[Tracklet]:
    """Those of one shot's tracklets that could be major, and its scene if none of them is large."""
    sizeable = [tracklet for tracklet in tracklets if tracklet.size >= settings.least_size]
    ranked = sorted(sizeable, key=prominence, reverse=True)[: settings.candidates_a_shot]
    chosen = [one for one in ranked if prominence(one) >= settings.least_share * prominence(ranked[0])]
    scene = scene_tracklet(shot, times_s)
    has_large = any(one.size >= settings.large for one in chosen) and (
        sum(map(prominence, chosen)) >= settings.large * prominence(scene)
    )
    return chosen if has_large else [*chosen, scene]


def choose_major(objects: Sequence[Sequence[Tracklet]], settings: MajorSettings) -> list[bool]:
    """The most prominent objects, for as long as each of their shots has room."""
    major = [False] * len(objects)
    taken: Counter[int] = Counter()
    for number in sorted(range(len(objects)), key=lambda number: -sum(map(prominence, objects[number]))):
        shots = {tracklet.shot for tracklet in objects[number]}
        if all(taken[shot] < settings.a_shot for shot in shots):
            major[number] = True
            taken.update(shots)
    return major
