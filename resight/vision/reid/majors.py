"""Chooses the few objects that a video is about, by duration and size."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from resight.settings.reid import MajorSettings
from resight.vision.detection.boxes import area, intersection
from resight.vision.reid.scenes import scene_tracklet
from resight.vision.tracking.tracklets import Tracklet

_MOMENT_S = 0.04
"""How long a single frame counts as lasting."""
_CENTRE = np.array([0.4, 0.4, 0.2, 0.2])


def prominence(tracklet: Tracklet) -> float:
    return (tracklet.duration_s + _MOMENT_S) * tracklet.size * tracklet.score


def candidates(
    tracklets: Sequence[Tracklet], shot: int, times_s: Sequence[float], settings: MajorSettings
) -> list[Tracklet]:
    """Those of one shot's tracklets that could be major, and its scene if none is large and central."""
    sizeable = [tracklet for tracklet in tracklets if tracklet.size >= settings.least_size]
    ranked = sorted(sizeable, key=prominence, reverse=True)
    # A doubtful box is worth describing only as the one large thing in the shot.
    ranked = [
        one
        for one in ranked
        if one.score >= settings.least_score or (one is ranked[0] and one.size >= settings.large)
    ]
    is_glimpse = 0 < times_s[-1] - times_s[0] < settings.glimpse_s
    most = settings.candidates_a_glimpse if is_glimpse else settings.candidates_a_shot
    chosen = [one for one in ranked[:most] if prominence(one) >= settings.least_share * prominence(ranked[0])]
    scene = scene_tracklet(shot, times_s)
    central = [one for one in chosen if one.size >= settings.large and _is_central(one)]
    has_subject = sum(map(prominence, central)) >= settings.large * prominence(scene)
    return chosen if has_subject else [*chosen, scene]


def _is_central(tracklet: Tracklet) -> bool:
    """What stays at the side, as a hand or a passer-by does, leaves room for an unnamed subject."""
    return bool((intersection(tracklet.boxes, _CENTRE) >= area(_CENTRE) / 2).mean() >= 1 / 3)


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
