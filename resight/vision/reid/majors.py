"""Chooses the few objects that a video is about, by duration and size, and the views to describe them in."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

import cv2
import numpy as np

from resight.models.arrays import Array, Picture
from resight.settings.reid import MajorSettings
from resight.vision.detection.boxes import area, interpolate, intersection, iou
from resight.vision.reid.kinds import SCENE, UNNAMED, kind_of
from resight.vision.reid.layout import CENTRE, Layout
from resight.vision.tracking.tracklets import Tracklet

MAJORS_PER_SHOT = 3
"""A shot has at most this many major objects."""
MIN_SIZE = 0.01
"""Nothing that fills less of the picture than this is major."""
MIN_SCORE = 0.85
"""Below this mean score, only a shot's most prominent tracklet can be major."""
MIN_EXPECTED_SCORE = 0.72
"""This score will do for a person, and for a class that the video surely shows elsewhere."""
GLIMPSE_S, GLIMPSE_SHARE = 1.0, 0.35
"""A doubtful thing is a phantom if it is seen for less than this time and this share of its shot."""
WHOLE_SIZE = 0.9
"""A thing's box of this size is a guess at the whole picture, as when shelves pass for a refrigerator."""
LARGE_SIZE = 0.06
"""If nothing this large is near the centre of a shot, its scene is a major object."""
HAND_SIZE = 0.5
"""A hand fills less of the picture than this."""

IN_PLACE_IOU = 0.6
"""A tracklet keeps its place if most of its boxes overlap their median by this much."""
OVERLAY_SHARE = 0.9
"""A box is an overlay if this share of it stays unchanged outside the footage."""
FRAME_SIZE, FRAME_OVERLAY_SHARE = 0.6, 0.2
"""A doubtful thing is a frame if it fills the first share of the picture, and graphics the second of it."""

SAME_BOX_IOU = 0.6
"""Two things whose boxes have this IoU are one."""
NESTED_SHARE = 0.8
"""Two things of one class are one if this share of one lies in the other."""

_EDGE = 0.03
"""A box touches the picture's edge if it is within this share of it."""
_MOMENT_S = 0.04
"""A single frame counts as lasting this long."""

_BLANK_SIDE = 64
_BLANK_STROKE = 7
"""Strokes up to half this wide, in a picture of `_BLANK_SIDE` pixels, are lettering or noise."""
_BLANK_CONTRAST = 10
_BLANK_SHARE = 0.04
"""A picture is blank if less than this share differs from a gradient by `_BLANK_CONTRAST` levels."""


def prominence(tracklet: Tracklet) -> float:
    return (tracklet.duration_s + _MOMENT_S) * tracklet.size * tracklet.score


def major_candidates(
    tracklets: Sequence[Tracklet],
    shot: int,
    times_s: Sequence[float],
    layout: Layout,
    settings: MajorSettings,
    sure_labels: Container[str] = (),
) -> list[Tracklet]:
    """Choose a shot's tracklets that could be major, and add its scene if none is large and central.

    `sure_labels` are the classes that the detector is sure of somewhere in the video.
    """
    shot_s = times_s[-1] - times_s[0]
    most = (
        settings.candidates_per_short_shot
        if 0 < shot_s < settings.short_shot_s
        else settings.candidates_per_shot
    )
    chosen: list[Tracklet] = []
    sizeable = [tracklet for tracklet in tracklets if tracklet.size >= MIN_SIZE]
    for rank, one in enumerate(sorted(sizeable, key=prominence, reverse=True)):
        if len(chosen) == most or (
            chosen and prominence(one) < settings.min_prominence_share * prominence(chosen[0])
        ):
            break
        if _is_credible(one, shot_s, sure_labels, is_first=not rank) and not _is_graphic(one, layout):
            chosen.append(one)
    central = [one for one in chosen if one.size >= LARGE_SIZE and _is_central(one) and not _may_be_hand(one)]
    if sum(map(prominence, central)) >= LARGE_SIZE * (shot_s + _MOMENT_S) or layout.window is None:
        return chosen
    return [*chosen, Tracklet(shot, SCENE, 1.0, np.array(times_s), np.tile(layout.window, (len(times_s), 1)))]


def _is_credible(tracklet: Tracklet, shot_s: float, sure_labels: Container[str], is_first: bool) -> bool:
    """An unlikely box is worth describing only as the one large thing in the shot."""
    if kind_of(tracklet.label) == "person" or tracklet.label in sure_labels:
        return tracklet.score >= MIN_EXPECTED_SCORE or (is_first and tracklet.size >= LARGE_SIZE)
    if tracklet.is_doubtful and tracklet.duration_s < min(GLIMPSE_S, GLIMPSE_SHARE * shot_s):
        return False
    return tracklet.score >= MIN_SCORE or (is_first and LARGE_SIZE <= tracklet.size < WHOLE_SIZE)


def _is_graphic(tracklet: Tracklet, layout: Layout) -> bool:
    """Tell an avatar, a sticker, a dial or a whole frame from what was filmed. A graphic keeps its place."""
    box = np.median(tracklet.boxes, axis=0)
    if np.quantile(iou(tracklet.boxes, box), 0.25) < IN_PLACE_IOU:
        return False
    if layout.is_sticker(box):
        return True
    is_subject = tracklet.size >= LARGE_SIZE and not tracklet.is_doubtful
    is_thing, is_still = kind_of(tracklet.label) == "thing", layout.still_share(box) >= OVERLAY_SHARE
    if tracklet.size >= LARGE_SIZE and not is_thing and not is_still:
        return False
    if layout.window is None:
        # A caption on a still photograph hides no subject, unless that photograph is the video's end card.
        is_packaging = layout.is_plain_card or layout.is_bumper
        return not is_subject or (is_packaging and (is_still or tracklet.size >= FRAME_SIZE))
    if is_thing and tracklet.size >= (WHOLE_SIZE if is_subject else FRAME_SIZE):
        return layout.overlay_share(box) >= FRAME_OVERLAY_SHARE
    return layout.overlay_share(box) >= OVERLAY_SHARE and not (is_subject and layout.is_frozen)


def _may_be_hand(tracklet: Tracklet) -> bool:
    """A hand that holds a thing up passes for a doubtful person, who reaches in from a lower corner."""
    if kind_of(tracklet.label) != "person" or not tracklet.is_doubtful or tracklet.size >= HAND_SIZE:
        return False
    x, y, w, h = np.median(tracklet.boxes, axis=0)
    return bool(max(min(x, 1 - x - w), 1 - y - h) < _EDGE and tracklet.duration_s >= GLIMPSE_S)


def _is_central(tracklet: Tracklet) -> bool:
    """What stays at the side, as a hand or a passer-by does, leaves room for an unnamed subject."""
    return bool((intersection(tracklet.boxes, CENTRE) >= area(CENTRE) / 2).mean() >= 1 / 3)


def by_prominence(objects: Iterable[Sequence[Tracklet]]) -> list[Sequence[Tracklet]]:
    return sorted(objects, key=lambda tracklets: -sum(map(prominence, tracklets)))


def choose_major(objects: Sequence[Sequence[Tracklet]]) -> list[bool]:
    """Mark objects as major, most prominent first, if each is distinct and each of its shots has room."""
    taken: dict[int, list[Sequence[Tracklet]]] = defaultdict(list)
    chosen = set()
    for own in by_prominence(objects):
        shots = {tracklet.shot for tracklet in own}
        is_repeat = all(
            any(_repeats(one, other) for major in taken[one.shot] for other in major) for one in own
        )
        if not is_repeat and all(len(taken[shot]) < MAJORS_PER_SHOT for shot in shots):
            chosen.add(own[0])
            for shot in shots:
                taken[shot].append(own)
    return [own[0] in chosen for own in objects]


def _repeats(tracklet: Tracklet, other: Tracklet) -> bool:
    """Tell whether a tracklet is another box on the same thing, or on a part of it, as on half of a couch.

    People and sure animals stand before each other, so the tracker's word that they are two holds.
    """
    kinds = {kind_of(one.label) for one in (tracklet, other)}
    if tracklet.shot != other.shot or "scene" in kinds or "person" in kinds:
        return False
    if kinds == {"animal"} and not (tracklet.is_doubtful or other.is_doubtful):
        return False
    theirs = interpolate(other.times_s, other.boxes, tracklet.times_s.clip(*other.times_s[[0, -1]]))
    is_one_class = tracklet.label == other.label
    if not is_one_class and not tracklet.coincides(other):
        return False
    nested = intersection(tracklet.boxes, theirs) >= NESTED_SHARE * np.minimum(
        area(tracklet.boxes), area(theirs)
    )
    is_same = iou(tracklet.boxes, theirs) >= SAME_BOX_IOU
    return bool((is_same | (nested & is_one_class)).mean() >= 0.5)


def label_of(tracklets: Sequence[Tracklet]) -> str:
    """Name an object by its most prominent tracklet, if the detector was sure of that class in any shot."""
    label = max(tracklets, key=prominence).label
    sure = [one for one in tracklets if one.label == label and not one.is_doubtful]
    if kind_of(label) == "thing":
        sure = [one for one in sure if one.size < WHOLE_SIZE]
    return label if sure or kind_of(label) == "person" else UNNAMED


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
