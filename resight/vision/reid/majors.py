"""Chooses the few objects that a video is about, by duration and size, and the views to describe them in."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from resight.models.arrays import Array, Picture
from resight.settings.reid import MajorSettings
from resight.vision.detection.boxes import area, interpolate, intersection
from resight.vision.reid.kinds import SCENE
from resight.vision.tracking.tracklets import Tracklet

MAJORS_PER_SHOT = 3
"""A shot has at most this many major objects."""
MIN_SIZE = 0.01
"""Nothing that fills less of the picture than this is major."""
MIN_SCORE = 0.72
"""Below this mean score, only a shot's largest tracklet can be major."""
LARGE_SIZE = 0.06
"""If nothing this large is near the centre of a shot, its scene is a major object."""

_MOMENT_S = 0.04
"""A single frame counts as lasting this long."""
_CENTRE = np.array([0.4, 0.4, 0.2, 0.2])

_BLANK_SIDE = 64
_BLANK_STROKE = 7
"""Strokes up to half this wide, in a picture of `_BLANK_SIDE` pixels, are lettering or noise."""
_BLANK_CONTRAST = 10
_BLANK_SHARE = 0.04
"""A picture is blank if less than this share differs from a gradient by `_BLANK_CONTRAST` levels."""


def prominence(tracklet: Tracklet) -> float:
    return (tracklet.duration_s + _MOMENT_S) * tracklet.size * tracklet.score


def major_candidates(
    tracklets: Sequence[Tracklet], shot: int, times_s: Sequence[float], settings: MajorSettings
) -> list[Tracklet]:
    """Choose a shot's tracklets that could be major, and add its scene if none is large and central."""
    sizeable = [tracklet for tracklet in tracklets if tracklet.size >= MIN_SIZE]
    ranked = sorted(sizeable, key=prominence, reverse=True)
    # A doubtful box is worth describing only as the one large thing in the shot.
    ranked = [
        one for one in ranked if one.score >= MIN_SCORE or (one is ranked[0] and one.size >= LARGE_SIZE)
    ]
    is_short = 0 < times_s[-1] - times_s[0] < settings.short_shot_s
    most = settings.candidates_per_short_shot if is_short else settings.candidates_per_shot
    chosen = [
        one
        for one in ranked[:most]
        if prominence(one) >= settings.min_prominence_share * prominence(ranked[0])
    ]
    scene = scene_tracklet(shot, times_s)
    central = [one for one in chosen if one.size >= LARGE_SIZE and _is_central(one)]
    has_subject = sum(map(prominence, central)) >= LARGE_SIZE * prominence(scene)
    return chosen if has_subject else [*chosen, scene]


def _is_central(tracklet: Tracklet) -> bool:
    """What stays at the side, as a hand or a passer-by does, leaves room for an unnamed subject."""
    return bool((intersection(tracklet.boxes, _CENTRE) >= area(_CENTRE) / 2).mean() >= 1 / 3)


def choose_major(objects: Sequence[Sequence[Tracklet]]) -> list[bool]:
    """Mark the most prominent objects as major, for as long as each of their shots has room."""
    major = [False] * len(objects)
    taken: Counter[int] = Counter()
    for number in sorted(range(len(objects)), key=lambda number: -sum(map(prominence, objects[number]))):
        shots = {tracklet.shot for tracklet in objects[number]}
        if all(taken[shot] < MAJORS_PER_SHOT for shot in shots):
            major[number] = True
            taken.update(shots)
    return major


def choose_views(tracklet: Tracklet, keyframe_times_s: Array, most: int, gap_s: float) -> dict[int, Array]:
    """Choose a box in each stretch of a tracklet, large and near the middle. Return them by keyframe."""
    seen = np.flatnonzero(np.isin(keyframe_times_s, tracklet.times_s))
    count = min(most, 1 + int(tracklet.duration_s / gap_s), len(seen))
    views = {}
    for stretch in np.array_split(seen, count):
        boxes = interpolate(tracklet.times_s, tracklet.boxes, keyframe_times_s[stretch])
        best = (np.sqrt(area(boxes)) * (1 - 0.2 * np.linspace(-1, 1, len(stretch)) ** 2)).argmax()
        views[int(stretch[best])] = boxes[best]
    return views


def scene_tracklet(shot: int, times_s: Sequence[float]) -> Tracklet:
    return Tracklet(shot, SCENE, 1.0, np.array(times_s), np.tile([0.0, 0.0, 1.0, 1.0], (len(times_s), 1)))


def is_blank(picture: Picture) -> bool:
    """Tell whether a picture shows only a colour or a gradient, with at most captions and a small logo."""
    small = cv2.resize(picture, (4 * _BLANK_SIDE, 4 * _BLANK_SIDE), interpolation=cv2.INTER_NEAREST)
    solid = cv2.medianBlur(small, 4 * _BLANK_STROKE + 1)[2::4, 2::4].reshape(-1, 3).astype(np.float32)
    plane = np.c_[np.indices((_BLANK_SIDE, _BLANK_SIDE)).reshape(2, -1).T, np.ones(len(solid))]
    flat = np.ones(len(solid), bool)
    for _ in range(2):  # The second fit leaves out what stood out from the first.
        distance = np.abs(solid - plane @ np.linalg.lstsq(plane[flat], solid[flat])[0]).max(1)
        flat = distance <= np.quantile(distance, 0.8)
    return bool((distance > _BLANK_CONTRAST).mean() < _BLANK_SHARE)
