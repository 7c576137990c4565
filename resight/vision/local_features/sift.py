"""SIFT (Lowe 2004) on OpenCV's filters, for all of a picture's points at once.

Its points and descriptors match those of `cv2.SIFT`, in under half the time. That class always doubles the
picture, and describes each point pixel by pixel. Here the caller says how finely to sample, and chooses among
the points before any is described.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from resight.models.arrays import Array, unit

FINEST_BLUR = 0.8
"""This is the sigma of the finest scale, in pixels of the picture as it is given."""
LEVELS = 3
"""Points are sought at this many scales in each octave."""
MAX_ELONGATION = 10
"""A point lies on an edge if it curves this many times as much one way as the other."""
RIVAL_SHARE = 0.9
"""Each direction that has this share of the strongest one's votes makes a point of its own.

Lowe's 0.8 spends more of a frame's few points on places that it has already.
"""
MAX_BIN = 0.2
"""No bin of a unit descriptor counts for more, so that a glare does not decide it."""

_OWN_BLUR = 0.5
"""A picture is taken to have this sigma already."""
_BORDER = 4
_MAX_OFFSET = 1.2
"""A peak is dropped if a fitted parabola puts it further from its sample than this, in pixels or levels."""
_SAMPLED_SHARE = 0.8
"""A peak's nearest sample has at least this share of its height."""
_DERIVATIVES = np.array([[0, 1, 0], [-0.5, 0, 0.5], [1, -2, 1]])
"""These rows give the value, the slope and the curvature at the middle of three samples."""
_CUBE_DERIVATIVES = np.kron(np.kron(_DERIVATIVES, _DERIVATIVES), _DERIVATIVES)

# A point's angle is voted for by a square of samples that lie `_ANGLE_STEP` of its sigmas apart.
_ANGLE_BINS, _ANGLE_SAMPLES, _ANGLE_STEP, _ANGLE_SIGMAS = 36, 13, 0.6, 1.5
# Its descriptor has a square of cells, each `_CELL_SIGMAS` of its sigmas wide.
_CELLS, _CELL_SIGMAS, _SAMPLES_A_CELL, _DIRECTIONS = 4, 3, 3, 8


class ScaleSpace:
    """Holds a grey picture under ever more blur. Points are rows of x, y, size, and contrast or angle."""

    def __init__(self, grey: Array, sampling: float) -> None:
        """The first octave has `sampling` pixels for each of the picture's. Time grows with its square."""
        size = [max(1, round(side * sampling)) for side in grey.shape[::-1]]
        self._stretch = np.divide(size, grey.shape[::-1])
        sigmas = FINEST_BLUR * sampling * 2 ** (np.arange(LEVELS + 3) / LEVELS)
        steps = np.sqrt(np.diff(sigmas**2, prepend=(_OWN_BLUR * sampling) ** 2))
        level = _blurred(cv2.resize(grey.astype(np.float32), size), steps[0])
        self._octaves: list[Array] = []
        while min(level.shape) > 2 * _BORDER:
            octave = np.empty((len(sigmas), *level.shape), np.float32)
            octave[0] = level
            for (sharper, softer), step in zip(pairwise(octave), steps[1:], strict=True):
                _blurred(sharper, step, softer)
            self._octaves.append(octave)
            level = octave[LEVELS, ::2, ::2]

    def extrema(self, min_contrast: float) -> Array:
        """Find the blobs, each with its contrast as a share of the range from black to white."""
        if not self._octaves:
            return np.zeros((0, 4), np.float32)
        least = 255 * min_contrast / LEVELS
        samples, cubes = zip(*(_peaks(octave, least) for octave in self._octaves), strict=True)
        octaves = np.repeat(np.arange(len(samples)), [len(own) for own in samples])
        kept, offsets, heights = _fitted(np.concatenate(cubes), least)
        (x, y, levels), octaves = (np.concatenate(samples)[kept] + offsets).T, octaves[kept]
        places = (np.c_[x, y] * 2 ** octaves[:, None] + 0.5) / self._stretch
        sizes = 2 * FINEST_BLUR * 2 ** (octaves + levels / LEVELS)
        return np.asarray(np.c_[places, sizes, heights / 255], np.float32)

    def oriented(self, blobs: Array) -> Array:
        """Turn each blob, in order, into a point for each main direction of its gradients."""
        upright = np.c_[blobs[:, :3], np.zeros(len(blobs), np.float32)]
        weights = np.exp(-(np.abs(_grid(_ANGLE_SAMPLES) * _ANGLE_STEP / _ANGLE_SIGMAS) ** 2) / 2)
        votes = np.zeros(_ANGLE_BINS * len(blobs))
        for bins, shares in _votes(self._patches(upright, _ANGLE_SAMPLES, _ANGLE_STEP), _ANGLE_BINS):
            votes += np.bincount(bins.ravel(), (shares * weights[:, None]).ravel(), len(votes))
        here = votes.reshape(_ANGLE_BINS, -1).T
        for _ in range(2):
            here = np.roll(here, 1, 1) + 2 * here + np.roll(here, -1, 1)
        before, after = np.roll(here, 1, 1), np.roll(here, -1, 1)
        peaks = np.nonzero((here > before) & (here > after) & (here >= RIVAL_SHARE * here.max(1)[:, None]))
        offsets = (before - after)[peaks] / (2 * (before - 2 * here + after)[peaks])
        points = upright[peaks[0]]
        points[:, 3] = -(peaks[1] + offsets) % _ANGLE_BINS * (2 * np.pi / _ANGLE_BINS)
        return np.asarray(points)

    def histograms(self, points: Array) -> Array:
        """Describe each point by 4 × 4 cells of 8 directions, in the order of `cv2.SIFT`."""
        side = (_CELLS + 1) * _SAMPLES_A_CELL
        places = _grid(side) / _SAMPLES_A_CELL
        apart = places - _grid(_CELLS)[:, None]
        pooling = (1 - np.abs(apart.real)).clip(0) * (1 - np.abs(apart.imag)).clip(0)
        pooling *= np.exp(-2 * np.abs(places / _CELLS) ** 2)
        votes = np.zeros((side**2, _DIRECTIONS * len(points)), np.float32)
        starts = np.arange(side**2)[:, None] * votes.shape[1]
        for bins, shares in _votes(self._patches(points, side, _CELL_SIGMAS / _SAMPLES_A_CELL), _DIRECTIONS):
            votes.ravel()[starts + bins] = shares
        return unit((pooling @ votes).reshape(_CELLS**2 * _DIRECTIONS, -1).T).clip(max=MAX_BIN)

    def _patches(self, points: Array, side: int, step: float) -> Array:
        """Sample the corners of side × side squares around each point, `step` of its sigmas wide.

        The result's axes are rows, columns and points. It is NaN beyond the picture.
        """
        scales = np.rint(LEVELS * np.log2(points[:, 2] / (2 * FINEST_BLUR))).astype(int)
        scales = scales.clip(1, LEVELS * len(self._octaves))
        centres = (points[:, :2] * self._stretch - 0.5) @ [1, 1j]
        steps = step * points[:, 2] / 2 * self._stretch.max() * np.exp(1j * points[:, 3])
        patches = np.empty(((side + 1) ** 2, len(points)), np.float32)
        for scale in np.unique(scales).tolist():
            own, (octave, level) = scales == scale, divmod(scale - 1, LEVELS)
            centre, stride = ((each[own, None] / 2**octave).astype(np.complex64) for each in (centres, steps))
            places = (centre + stride * _grid(side + 1))[..., None].view(np.float32)
            blurred = self._octaves[octave][level + 1]
            patches[:, own] = cv2.remap(blurred, places, None, cv2.INTER_LINEAR, borderValue=math.nan).T
        return patches.reshape(side + 1, side + 1, -1)


def _blurred(picture: Array, sigma: float, into: Array | None = None) -> Array:
    kernel = cv2.getGaussianKernel(2 * math.ceil(3 * sigma) + 1, sigma, cv2.CV_32F)
    return cv2.sepFilter2D(picture, -1, kernel, kernel, into)


def _peaks(octave: Array, min_height: float) -> tuple[Array, Array]:
    """Return the x, y and level of each difference that tops its neighbours, and the 27 values around it."""
    _, rows, columns = octave.shape
    stacked, plane = octave.reshape(-1, columns), rows * columns
    differences = cv2.absdiff(stacked[rows:], stacked[:-rows])
    inner, heights = differences[rows:-rows], differences.ravel()
    bar = cv2.dilate(inner, np.ones((3, 3), np.uint8))
    places = plane + np.flatnonzero((inner == bar) & (inner > _SAMPLED_SHARE * min_height))
    places = places[heights[places] >= np.maximum(heights[places - plane], heights[places + plane])]
    strides = np.array([1, columns, plane])
    whole = places[:, None] // strides % (columns, rows, LEVELS + 2)
    is_inside = ((whole[:, :2] >= _BORDER) & (whole[:, :2] < (columns - _BORDER, rows - _BORDER))).all(1)
    places, whole = places[is_inside], whole[is_inside]
    cubes = heights[(strides @ (np.indices((3, 3, 3)).reshape(3, -1) - 1))[:, None] + places]
    is_peak = heights[places] == cubes.max(0)
    return whole[is_peak], cubes.T[is_peak]


def _fitted(cubes: Array, min_height: float) -> tuple[Array, Array, Array]:
    """Fit a quadratic to each cube. Say which have a round, high peak, where it lies, and its height."""
    derivatives, axes = cubes @ _CUBE_DERIVATIVES.T, np.array([9, 3, 1])
    slopes, curvatures = derivatives[:, axes], derivatives[:, axes[:, None] + axes]
    xx, xy, yy = curvatures[:, 0, 0], curvatures[:, 0, 1], curvatures[:, 1, 1]
    is_round = (xx + yy) ** 2 * MAX_ELONGATION < (MAX_ELONGATION + 1) ** 2 * (xx * yy - xy**2)
    kept = np.flatnonzero(is_round & (np.linalg.det(curvatures) != 0))
    offsets = -np.linalg.solve(curvatures[kept], slopes[kept, :, None])[..., 0]
    heights = derivatives[kept, 0] + (slopes[kept] * offsets).sum(1) / 2
    is_sound = (np.abs(offsets).max(1) < _MAX_OFFSET) & (heights >= min_height)
    return kept[is_sound], offsets[is_sound], heights[is_sound]


def _grid(side: int) -> Array:
    """Return the centres of side × side unit squares around zero, row by row, as complex numbers."""
    line = np.arange(side) - (side - 1) / 2
    return np.asarray((line + 1j * line[:, None]).ravel(), np.complex64)


def _votes(patches: Array, directions: int) -> Iterator[tuple[Array, Array]]:
    """Share each square's gradient between its two nearest directions, which count anticlockwise.

    Each of the two has a row for each square. A point's bin for a direction is direction × points + point.
    """
    points = patches.shape[2]
    falling, rising = patches[1:, 1:] - patches[:-1, :-1], patches[:-1, 1:] - patches[1:, :-1]
    across, up = (cv2.patchNaNs(each.reshape(-1, points), 0) for each in (rising + falling, rising - falling))
    strengths, angles = cv2.cartToPolar(across, up)
    angles *= directions / (2 * np.pi)
    lower = angles.astype(np.int32)
    upper_shares = strengths * (angles - np.floor(angles))
    starts, columns = np.arange(directions + 2) % directions * points, np.arange(points)
    yield starts.take(lower) + columns, strengths - upper_shares
    yield starts[1:].take(lower) + columns, upper_shares
