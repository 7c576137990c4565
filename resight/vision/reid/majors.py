"""Chooses the few objects that a video is about, by duration and size."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from resight.models.arrays import Array, Picture
from resight.settings.reid import MajorSettings
from resight.vision.detection.boxes import area, interpolate, intersection
from resight.vision.reid.kinds import SCENE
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


_SIDE = 64
_STROKE = 7
"""Strokes up to half this wide, in a picture of `_SIDE` pixels, are lettering or noise."""
_CONTRAST = 10
_LEAST_CONTENT = 0.04


def scene_tracklet(shot: int, times_s: Sequence[float]) -> Tracklet:
    return Tracklet(shot, SCENE, 1.0, np.array(times_s), np.tile([0.0, 0.0, 1.0, 1.0], (len(times_s), 1)))


def is_blank(picture: Picture) -> bool:
    """Whether it shows only a colour or a gradient, with at most captions and a small logo on it."""
    small = cv2.resize(picture, (4 * _SIDE, 4 * _SIDE), interpolation=cv2.INTER_NEAREST)
    solid = cv2.medianBlur(small, 4 * _STROKE + 1)[2::4, 2::4].reshape(-1, 3).astype(np.float32)
    plane = np.c_[np.indices((_SIDE, _SIDE)).reshape(2, -1).T, np.ones(len(solid))]
    flat = np.ones(len(solid), bool)
    for _ in range(2):  # The second fit leaves out what stood out from the first.
        distance = np.abs(solid - plane @ np.linalg.lstsq(plane[flat], solid[flat])[0]).max(1)
        flat = distance <= np.quantile(distance, 0.8)
    return bool((distance > _CONTRAST).mean() < _LEAST_CONTENT)
