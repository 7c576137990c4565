"""Follows a sighting through the keyframes that have no local features, to where it comes and goes."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from resight.models.arrays import Array
from resight.settings.search import FeatureSettings
from resight.video.results import Keyframe
from resight.vision.detection.boxes import area, clipped, crop
from resight.vision.instance_search.geometry import verify
from resight.vision.instance_search.likeness import Template, bounds
from resight.vision.local_features.features import Features, extract, scaled
from resight.vision.local_features.frames import decoded

MAX_MISSES = 1
"""Keyframes in a row in which a thing may be hidden or blurred."""
SEARCH_SIDE = 26
"""Pixels to which a thing is shrunk, to look for it all over the next keyframe."""
POINTS_SIDE = 70
"""The same, to find its points."""
POINTS = 150
NEAR = 0.8
"""How many of its own sizes round a thing are searched for points."""
CLOSE_ENOUGH = 0.65
"""A likeness that needs no refining."""


def follow(
    template: Template,
    keyframes: Sequence[Keyframe],
    anchors: Mapping[int, Array],
    min_likeness: float,
    thorough: bool,
) -> dict[int, Array]:
    """The transform at each keyframe that shows the thing, in order, from those known, the surest first.

    `thorough` also follows a thing that turns or grows quickly, for several times the cost.
    """
    seen: dict[int, Array] = {}
    for start, transform in anchors.items():
        if start in seen:
            continue
        seen[start], first = transform, decoded(keyframes[start])
        own = template.as_seen(first, transform)
        for onward in (range(start + 1, len(keyframes)), range(start - 1, -1, -1)):
            last, before = start, first
            for index in onward:
                if index in seen or abs(index - last) > MAX_MISSES + 1:
                    break
                grey = decoded(keyframes[index])
                for guess in (_shift, _warp) if thorough and abs(index - last) == 1 else (_shift,):
                    move = guess(before, template.corners(seen[last]), grey)
                    moved, likeness = own.fit(grey, move @ np.vstack([seen[last], [0, 0, 1]]), CLOSE_ENOUGH)
                    if likeness >= min_likeness:
                        seen[index], last, before = moved, index, grey
                        break
    return dict(sorted(seen.items()))


def _shift(before: Array, corners: Array, after: Array) -> Array:
    """The move, in 0..1, of what lay within some corners, if it kept its size and angle."""
    box = bounds(corners)
    factor = min(SEARCH_SIDE / _side(box, before), 0.5)
    before = scaled(before, max(round(max(before.shape) * factor), 1))
    after = cv2.resize(after, before.shape[::-1], interpolation=cv2.INTER_AREA)
    size = np.array(before.shape[::-1])
    mask = cv2.fillConvexPoly(np.zeros_like(before), (corners * size).astype(np.int32), 1)
    # The middle of the box alone, as its edges may leave the frame.
    middle = np.concatenate([box[:2] + 0.1 * box[2:], 0.8 * box[2:]])
    scores = cv2.matchTemplate(after, crop(before, middle), cv2.TM_CCOEFF_NORMED, mask=crop(mask, middle))
    scores[~(np.abs(scores) < 1.01)] = -1  # flat places divide by zero
    move = (np.array(cv2.minMaxLoc(scores)[3]) - (middle[:2] * size).astype(int)) / size
    return np.column_stack([np.eye(2), move])


def _warp(before: Array, corners: Array, after: Array) -> Array:
    """The same by local features, if it stayed near: slower, but it may have turned and grown."""
    box = bounds(corners)
    factor = min(POINTS_SIDE / _side(box, before), 1)
    ours, from_ours = _features_around(before, box, 0.05, factor)
    theirs, from_theirs = _features_around(after, box, NEAR, factor)
    if (found := verify(ours, theirs, min_pairs=3)) is None:
        return np.eye(2, 3)
    return np.asarray(from_theirs @ np.vstack([found.transform, [0, 0, 1]]) @ np.linalg.inv(from_ours))[:2]


def _features_around(grey: Array, box: Array, margin: float, factor: float) -> tuple[Features, Array]:
    """With the 3 × 3 map from their pixels to the keyframe's 0..1."""
    reach = margin * _side(box, grey) / np.array(grey.shape[::-1])
    region = clipped(np.concatenate([box[:2] - reach, box[2:] + 2 * reach]))
    pixels = crop(grey, region)
    features = extract(
        pixels, FeatureSettings(long_side=max(round(max(pixels.shape) * factor), 32), max_points=POINTS)
    )
    x, y, w, h = region
    return features, np.array([[w / features.width, 0, x], [0, h / features.height, y], [0, 0, 1]])


def _side(box: Array, grey: Array) -> float:
    """Pixels of the square with a box's area."""
    return max(float(np.sqrt(area(box) * grey.size)), 1)
