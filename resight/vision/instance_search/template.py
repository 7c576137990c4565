"""Template matching: lays an example over a keyframe's pixels, to tighten its pose and score the similarity.

The same follows a sighting through the keyframes that have no local features, to where it comes and goes.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property

import cv2
import numpy as np

from resight.models.arrays import Array
from resight.settings.search import FeatureSettings
from resight.video.results import Keyframe
from resight.vision.detection.boxes import area, clipped, crop
from resight.vision.local_features.described_frames import decoded
from resight.vision.local_features.features import LocalFeatures, extract, scaled
from resight.vision.local_features.geometry import verify

SIDE = 48
"""Pixels of the square with a template's area. More tells finer things apart, and costs its square."""
MARGIN = 6
"""Pixels round a template within which refining can move it."""
ECC_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 2e-3)
MAX_SLANT = 3.0
"""The most that a pose may squeeze the example one way against the other."""
MIN_SIDE = 12
"""Pixels of a keyframe that a pose must span."""
CHANCE_DEVIATIONS = 4.0
"""Picking and refining a pose can gain this many standard deviations of unrelated pictures' similarity."""
MAX_CHANCE = 0.6
MAX_FRAMES_COVERED = 6
"""A pose with more than this many times the keyframe's area shows too little to judge."""
LIGHT_BLUR = 4.0
"""Pixels over which shading counts as lighting."""
_NO_MASK = np.empty(0, np.uint8)

MAX_MISSES = 1
"""Keyframes in a row in which a thing may be hidden or blurred."""
SEARCH_SIDE = 26
"""Pixels to which a thing is shrunk, to look for it all over the next keyframe."""
POINTS_SIDE = 70
"""A thing is shrunk to this many pixels to find its points."""
POINTS = 150
NEAR = 0.8
"""How many of its own sizes round a thing are searched for points."""
CLOSE_ENOUGH = 0.65
"""A similarity that needs no refining."""

MIN_FOLLOWED_SIMILARITY = 0.35
"""A thing is followed while it stays this similar to its first sight. Lower strays more often."""


class Template:
    """One variant of an example, small. Transforms go from the example's pixels to a keyframe's 0..1."""

    def __init__(self, variant: Array) -> None:
        self._size = np.array(variant.shape[::-1])
        self._shape = np.maximum(self._size * SIDE / np.sqrt(self._size.prod()), 8).round().astype(int)
        small = cv2.resize(variant, self._shape.tolist(), interpolation=cv2.INTER_AREA).astype(np.float32)
        self._detail, self._edges = _detail(small), _edges(small)
        step = self._size / self._shape
        self._to_example = np.array([[step[0], 0, step[0] / 2], [0, step[1], step[1] / 2], [0, 0, 1]])

    @cached_property
    def chance(self) -> float:
        """The similarity that fitting wins from unrelated pictures: more for a plain shape, as its few
        frequencies are sooner all met."""
        power = np.abs(np.fft.fft2(self._edges)) ** 2
        return min(CHANCE_DEVIATIONS * float(np.linalg.norm(power) / max(power.sum(), 1e-6)), MAX_CHANCE)

    def as_seen(self, grey: Array, transform: Array) -> "Template":
        """A template of the thing's own appearance in a keyframe."""
        seen = copy(self)
        patch = self._patch(grey, transform, 0)
        seen._detail, seen._edges = _detail(patch), _edges(patch)
        return seen

    def corners(self, transform: Array) -> Array:
        return np.asarray(
            (self._size * [[0, 0], [1, 0], [1, 1], [0, 1]]) @ transform[:, :2].T + transform[:, 2]
        )

    def box(self, transform: Array) -> Array:
        return bounds(self.corners(transform))

    def fit(self, grey: Array, transform: Array, enough: float) -> tuple[Array, float]:
        """Refine a transform unless it fits well enough. Returns the better, and its similarity, up to 1."""
        if not self._plausible(grey, transform):
            return transform, 0.0
        around = self._patch(grey, transform, MARGIN)
        best = transform, self._similarity(around[MARGIN:-MARGIN, MARGIN:-MARGIN])
        if best[1] >= enough:
            return best
        start = np.array([[1, 0, MARGIN], [0, 1, MARGIN]], np.float32)
        with suppress(cv2.error):  # raised when the two do not converge
            _, warp = cv2.findTransformECC(
                self._detail, _detail(around), start, cv2.MOTION_AFFINE, ECC_STOP, _NO_MASK, 3
            )
            change = np.vstack([warp - [[0, 0, MARGIN], [0, 0, MARGIN]], [0, 0, 1]])
            refined = transform @ self._to_example @ change @ np.linalg.inv(self._to_example)
            if self._plausible(grey, refined):
                best = max(
                    best, (refined, self._similarity(self._patch(grey, refined, 0))), key=lambda fit: fit[1]
                )
        return best

    def _plausible(self, grey: Array, transform: Array) -> bool:
        linear = transform[:, :2] * np.array(grey.shape[::-1])[:, None]
        wide, narrow = np.linalg.svd(linear, compute_uv=False)
        area = np.linalg.det(linear) * self._size.prod()
        return bool(wide < MAX_SLANT * narrow and MIN_SIDE**2 < area < MAX_FRAMES_COVERED * grey.size)

    def _patch(self, grey: Array, transform: Array, margin: int) -> Array:
        """What lies under the template and a margin round it."""
        warp = transform * np.array(grey.shape[::-1])[:, None] @ self._to_example
        # Sample finely and average, or a large sighting would alias.
        fine = int(np.clip(np.ceil(np.sqrt(np.linalg.det(warp[:, :2])) / 1.5), 1, 4))
        shift = (1 / fine - 1) / 2 - margin
        warp = warp @ [[1 / fine, 0, shift], [0, 1 / fine, shift], [0, 0, 1]] - [0, 0, 0.5]
        shape = self._shape + 2 * margin
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        patch = cv2.warpAffine(
            grey, warp, (shape * fine).tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        return cv2.resize(patch, shape.tolist(), interpolation=cv2.INTER_AREA).astype(np.float32)

    def _similarity(self, patch: Array) -> float:
        return float(np.vdot(self._edges, _edges(patch)).real)


def bounds(corners: Array) -> Array:
    """Return the box, clipped to the frame, around some corners."""
    return clipped(np.concatenate([corners.min(0), np.ptp(corners, axis=0)]))


def _detail(grey: Array) -> Array:
    return np.asarray(grey - cv2.GaussianBlur(grey, (0, 0), LIGHT_BLUR))


def _edges(grey: Array) -> Array:
    """A unit vector of edge directions, alike whichever side is lighter and however strong the edge."""
    slopes = cv2.Sobel(grey, -1, 1, 0) + 1j * cv2.Sobel(grey, -1, 0, 1)
    power = slopes.real**2 + slopes.imag**2
    doubled = slopes**2 / (power + 0.5 * power.mean() + 1)
    doubled -= doubled.mean()
    return np.asarray(doubled / max(np.linalg.norm(doubled), 1e-6))


def follow(
    template: Template,
    keyframes: Sequence[Keyframe],
    anchors: Mapping[int, Array],
    thorough: bool,
) -> dict[int, Array]:
    """The transform at each keyframe that shows the thing, in order, from those known, the surest first.

    `thorough` also follows a thing that rotates or grows quickly, for several times the cost.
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
                for predict in (_shift, _warp) if thorough and abs(index - last) == 1 else (_shift,):
                    move = predict(before, template.corners(seen[last]), grey)
                    moved, similarity = own.fit(grey, move @ np.vstack([seen[last], [0, 0, 1]]), CLOSE_ENOUGH)
                    if similarity >= MIN_FOLLOWED_SIMILARITY:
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
    """Find a thing's move by local features: slower than `_shift`, but it may have rotated and grown."""
    box = bounds(corners)
    factor = min(POINTS_SIDE / _side(box, before), 1)
    ours, from_ours = _features_around(before, box, 0.05, factor)
    theirs, from_theirs = _features_around(after, box, NEAR, factor)
    if (found := verify(ours, theirs, min_inliers=3)) is None:
        return np.eye(2, 3)
    return np.asarray(from_theirs @ np.vstack([found.transform, [0, 0, 1]]) @ np.linalg.inv(from_ours))[:2]


def _features_around(grey: Array, box: Array, margin: float, factor: float) -> tuple[LocalFeatures, Array]:
    """Return the features around a box, and the 3 × 3 map from their pixels to the keyframe's 0..1."""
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
