"""Lays the example over a keyframe's pixels, to tighten a pose and to say how alike the two look."""

from contextlib import suppress
from copy import copy
from functools import cached_property

import cv2
import numpy as np

from resight.models.arrays import Array
from resight.vision.detection.boxes import clipped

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
"""Of the likeness of unrelated pictures, which picking and refining a pose can gain."""
MAX_CHANCE = 0.6
MAX_FRAMES_COVERED = 6
"""A pose with more than this many times the keyframe's area shows too little to judge."""
LIGHT_BLUR = 4.0
"""Pixels over which shading counts as lighting."""
_NO_MASK = np.empty(0, np.uint8)


class Template:
    """One look of an example, small. Transforms go from the example's pixels to a keyframe's 0..1."""

    def __init__(self, look: Array) -> None:
        self._size = np.array(look.shape[::-1])
        self._shape = np.maximum(self._size * SIDE / np.sqrt(self._size.prod()), 8).round().astype(int)
        small = cv2.resize(look, self._shape.tolist(), interpolation=cv2.INTER_AREA).astype(np.float32)
        self._detail, self._edges = _detail(small), _edges(small)
        step = self._size / self._shape
        self._to_example = np.array([[step[0], 0, step[0] / 2], [0, step[1], step[1] / 2], [0, 0, 1]])

    @cached_property
    def chance(self) -> float:
        """The likeness that fitting wins from unrelated pictures: more for a plain shape, as its few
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
        """Refine a transform unless its likeness is enough. Returns the better, and its likeness, up to 1."""
        if not self._plausible(grey, transform):
            return transform, 0.0
        around = self._patch(grey, transform, MARGIN)
        best = transform, self._likeness(around[MARGIN:-MARGIN, MARGIN:-MARGIN])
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
                    best, (refined, self._likeness(self._patch(grey, refined, 0))), key=lambda fit: fit[1]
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

    def _likeness(self, patch: Array) -> float:
        return float(np.vdot(self._edges, _edges(patch)).real)


def bounds(corners: Array) -> Array:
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
