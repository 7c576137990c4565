"""Registration: draws two videos' thumbnails on one grid, and refines the map between them pixel for pixel.

The grid spans what both pictures show. The refinement takes Gauss-Newton steps.
"""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from resight.models.arrays import Array
from resight.vision.copy_alignment import homographies, stacks
from resight.vision.copy_alignment.footage import Footage, content_box

REACH = 0.2
"""How far a picture may be out of place, as a share of its sides."""
MISFIT = 0.3
"""Where textures differ by this mean square, as under a sticker, a pixel has half the weight."""
DAMPING = 2e-5
"""Holds back the terms that the pictures say little about, such as the timing of a still."""
OWN_STEPS = 2
"""Steps for a picture's own homography, after its shift is found."""
SAMPLED_TICKS = 10
"""A mapping is fitted to so many ticks of a stretch."""

GRID_PIXELS = 2000
"""A grid has at most this many pixels. More tells look-alikes apart better, and every step takes longer."""
MIN_SIDE = 10
MARGIN = 2
"""Pixels left out around the grid, where bars and an inset's surroundings bleed in."""
SOFTNESS = 0.65
"""Grid pixels of blur, which hides the difference between a sharp copy and a soft one."""
BLURRING_SPEED = 2.5
"""The ratio of speeds from which the faster video's thumbnails are clearly more blurred."""

MIN_OVERLAP = 0.3
"""One picture must show this share of the other. Lower lets a shared logo pass for a copy."""


class WarpedStrip:
    """A stretch of one video's strip, ready to be drawn on the grid."""

    def __init__(self, thumbnails: Array, ticks: range, from_grid: Array, mask: Array) -> None:
        self.ticks = ticks
        self._mask = mask
        self._to_pixels = np.linalg.inv(homographies.from_pixels(*thumbnails.shape[:0:-1]))
        centre = np.array(mask.shape[::-1]) / 2
        steps = np.linalg.norm(homographies.slopes(self._to_pixels @ from_grid, centre), axis=1)
        self._sigmas = np.sqrt(np.maximum((SOFTNESS * steps) ** 2 - 0.25, 0.01))
        self._thumbnails = thumbnails
        self._blurred: dict[int, Array] = {}

    def draw(self, ticks: Array | range, from_grid: Array) -> Array:
        """Draw the detail at some ticks, which may be fractions, through one homography or one each."""
        places = np.clip(np.asarray(ticks) - self.ticks.start, 0, len(self.ticks) - 1).tolist()
        matrices = np.broadcast_to(self._to_pixels @ from_grid, (len(places), 3, 3))
        stack = np.empty((len(places), *self._mask.shape), np.float32)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        for place, matrix, drawn in zip(places, matrices, stack, strict=True):
            picture = self._softened(int(place))
            if later := place % 1:
                picture = cv2.addWeighted(picture, 1 - later, self._softened(int(place) + 1), later, 0)
            cv2.warpPerspective(picture, matrix, drawn.shape[::-1], drawn, flags, cv2.BORDER_REPLICATE)
        return np.asarray(stacks.detail(stack) * self._mask)

    def _softened(self, index: int) -> Array:
        if index not in self._blurred:
            across, down = self._sigmas
            size = (2 * int(2 * across + 1) + 1, 2 * int(2 * down + 1) + 1)
            self._blurred[index] = cv2.GaussianBlur(
                self._thumbnails[index].astype(np.float32), size, across, None, down
            )
        return self._blurred[index]


@dataclass(frozen=True, slots=True)
class CommonGrid:
    """A stretch of the upload drawn on a grid, and another video's that can be drawn over it."""

    to_upload: Array
    """The homography from the grid's pixels to the upload's picture."""
    upload: Array
    """The upload's detail, at each of `ticks`."""
    ticks: range
    other: WarpedStrip

    def draw_other(self, other_ticks: Array | range, homography: Array) -> Array:
        return self.other.draw(other_ticks, homography @ self.to_upload)

    def moved(self, homography: Array, move: Array) -> Array:
        """A homography, after a move in the grid's pixels."""
        return np.asarray(homography @ self.to_upload @ move @ np.linalg.inv(self.to_upload))


def register_each(grid: CommonGrid, mine: Array, other_ticks: Array, homography: Array) -> Array:
    """Fit a homography to each of the other's ticks, that lays it over one of the upload's textures."""
    height, width = mine.shape[1:]
    down, across = round(REACH * height), round(REACH * width)
    moves = np.tile(np.eye(3), (len(mine), 1, 1))
    for move, first, second in zip(
        moves, mine, stacks.texture(grid.draw_other(other_ticks, homography)), strict=True
    ):
        fits = cv2.matchTemplate(second, first[down:-down, across:-across], cv2.TM_CCORR)
        if fits.max() > 0:
            move[:2, 2] = np.subtract(cv2.minMaxLoc(fits)[3], (across, down))
    each = grid.moved(homography, moves)
    for _ in range(OWN_STEPS):
        theirs = stacks.texture(grid.draw_other(other_ticks, each))
        effects, misfit = _weighted(stacks.camera_effects((mine + theirs) / 2), mine - theirs)
        each = grid.moved(
            each, stacks.camera_move(stacks.least_squares(effects, misfit, DAMPING), height, width)
        )
    return each


@dataclass(frozen=True, slots=True)
class SpaceTimeMap:
    """Maps the upload to another video: by a homography in space, and by an offset and a speed in time."""

    homography: Array
    offset: float
    speed: float = 1.0

    def other_ticks(self, ticks: ArrayLike) -> Array:
        return np.asarray(np.multiply(ticks, self.speed) + self.offset)

    def pinned(self, pin: tuple[float, float], tick: float) -> Self:
        """The line that meets this one at a tick, and passes through a tick of each video."""
        speed = (float(self.other_ticks(tick)) - pin[1]) / (tick - pin[0])
        return replace(self, offset=pin[1] - speed * pin[0], speed=speed)

    def shifted(self, pivot: float, ticks: float, speed: float) -> Self:
        """Later by some ticks at the pivot, and faster by some speed."""
        return replace(self, offset=self.offset + ticks - pivot * speed, speed=self.speed + speed)


def register(grid: CommonGrid, ticks: Array, mapping: SpaceTimeMap, steps: int) -> SpaceTimeMap:
    """Fit one homography, offset and speed to some of the upload's ticks."""
    ticks = ticks[:: -(-len(ticks) // SAMPLED_TICKS)]
    mine, pivot = stacks.texture(grid.upload[ticks - grid.ticks.start]), float(ticks.mean())
    lever = ((ticks - pivot) / len(grid.ticks)).astype(np.float32)[:, None, None]
    for _ in range(steps):
        around = (mapping.other_ticks(ticks) + np.array([[-0.5], [0], [0.5]])).ravel()
        before, theirs, after = np.split(stacks.texture(grid.draw_other(around, mapping.homography)), 3)
        delay = (after - before).reshape(len(ticks), 1, -1)
        effects = np.concatenate([stacks.camera_effects((mine + theirs) / 2), delay, delay * lever], axis=1)
        effects, misfit = _weighted(effects, mine - theirs)
        terms = stacks.least_squares(np.hstack(list(effects))[None], misfit.reshape(1, -1), DAMPING)
        homography = grid.moved(mapping.homography, stacks.camera_move(terms[:, :8], *mine.shape[1:])[0])
        later, faster = terms[0, 8:].clip(-1, 1)
        mapping = replace(mapping, homography=homography).shifted(pivot, later, faster / len(grid.ticks))
    return mapping


def _weighted(effects: Array, misfit: Array) -> tuple[Array, Array]:
    weights = MISFIT / (MISFIT + stacks.blur(misfit * misfit))
    return effects * weights.reshape(len(weights), 1, -1), misfit * weights


def common_grid(
    upload: Footage,
    ticks: range,
    other: Footage,
    other_ticks: range,
    homography: Array,
    speed: float = 1.0,
) -> CommonGrid | None:
    """Lay two stretches on one grid. Returns None if their pictures have too little in common."""
    thumbnails, other_thumbnails = upload.thumbnails(ticks), other.thumbnails(other_ticks)
    # A tick of the faster video is the mean of several of the slower's. The other's are interpolated too.
    if abs(speed) >= BLURRING_SPEED:
        other_thumbnails = _blurred_in_time(other_thumbnails, 0.3 * abs(speed))
    elif abs(speed) <= 1 / BLURRING_SPEED:
        thumbnails = _blurred_in_time(thumbnails, 0.5 / max(abs(speed), 0.25))
    box, other_box = content_box(thumbnails), content_box(other_thumbnails)
    if (shared := homographies.overlap(homography, box, other_box)) is None:
        return None
    shares = (
        homographies.area(shared) / homographies.area(homographies.outline(box)),
        homographies.area(homographies.apply(homography, shared))
        / homographies.area(homographies.outline(other_box)),
    )
    if max(shares) < MIN_OVERLAP:
        return None

    # The grid is no finer than the coarser strip.
    other_slopes = (
        homographies.slopes(homography, shared.mean(0)) * np.array(other_thumbnails.shape[:0:-1])[:, None]
    )
    density = np.minimum(thumbnails.shape[:0:-1], np.linalg.norm(other_slopes, axis=0))
    low, high = shared.min(0) + MARGIN / density, shared.max(0) - MARGIN / density
    size = (high - low) * density
    if size.min() < MIN_SIDE:
        return None
    width, height = (
        np.maximum(size * min(1, np.sqrt(GRID_PIXELS / size.prod())), MIN_SIDE).astype(int).tolist()
    )
    grid = homographies.onto(np.concatenate([low, high])) @ homographies.from_pixels(width, height)
    mask = np.zeros((height, width), np.float32)
    cv2.fillConvexPoly(mask, homographies.apply(np.linalg.inv(grid), shared).round().astype(np.int32), 1)
    mask = cv2.erode(mask, np.ones((3, 3), np.uint8))
    drawn = WarpedStrip(thumbnails, ticks, grid, mask).draw(ticks, grid)
    return CommonGrid(grid, drawn, ticks, WarpedStrip(other_thumbnails, other_ticks, homography @ grid, mask))


def _blurred_in_time(thumbnails: Array, sigma: float) -> Array:
    rows = thumbnails.reshape(len(thumbnails), -1)
    return cv2.GaussianBlur(rows, (1, 0), 1, None, sigma, cv2.BORDER_REPLICATE).reshape(thumbnails.shape)
