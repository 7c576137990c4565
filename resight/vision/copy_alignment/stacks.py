"""Filters on stacks of small pictures, which are arrays by tick, row and column."""

from functools import cache

import cv2
import numpy as np

from resight.models.arrays import Array

SHADING = 2.5
"""Anything broader than this many pixels is no detail, since filters and glare change it."""
NEIGHBOURHOOD = 2.5
"""Pixels over which contrast is measured."""
FAINT = 0.3
"""Detail below this share of a picture's average counts for less."""
NOISE = 0.3
"""Detail below this many grey levels counts for less, as noise."""
MOVING_LEVELS = 3.0
"""A pixel moves if its fine detail changes by this many levels in a tick."""


@cache
def _gaussian(length: int, sigma: float) -> Array:
    return _filtering(length, cv2.getGaussianKernel(2 * int(4 * sigma + 0.5) + 1, sigma))


@cache
def _slope(length: int) -> Array:
    """Five taps, since three read fine detail as flatter than it is."""
    return _filtering(length, np.array([0.15, -0.8, 0, 0.8, -0.15]))


def _filtering(length: int, taps: Array) -> Array:
    """The matrix that filters a row, whose ends are repeated."""
    rows = np.eye(length, dtype=np.float32)
    return np.asarray(cv2.sepFilter2D(rows, -1, taps, np.ones(1), borderType=cv2.BORDER_REPLICATE))


def blur(stack: Array, sigma: float = NEIGHBOURHOOD) -> Array:
    """Two matrix products do a whole stack several times faster than a filter does."""
    height, width = stack.shape[1:]
    across = (stack.reshape(-1, width) @ _gaussian(width, sigma)).reshape(stack.shape)
    return np.asarray(_gaussian(height, sigma).T @ across)


def detail(stack: Array) -> Array:
    """Remove the shading from each picture."""
    return stack - blur(stack, SHADING)


def fine_detail(thumbnails: Array) -> Array:
    """Keep only what changes from one pixel to the next."""
    pictures = thumbnails.astype(np.float32)
    return pictures - blur(pictures, 1.0)


def moving_share(thumbnails: Array) -> float:
    """The share of the picture that moves in a typical tick."""
    moving = np.abs(np.diff(fine_detail(thumbnails), axis=0)) >= MOVING_LEVELS
    return float(np.median(moving.mean(axis=(1, 2)))) if len(moving) else 0.0


def dot(first: Array, second: Array) -> Array:
    """The mean product, for each tick."""
    pixels = first[0].size
    return np.asarray(np.vecdot(first.reshape(-1, pixels), second.reshape(-1, pixels)) / pixels)


def evened(stack: Array, floor: Array | float) -> Array:
    """Bring all contrast well above the floor to one, so that a bold caption weighs only as its area does."""
    return np.asarray(
        stack / np.sqrt(blur(stack * stack) + np.reshape(np.square(floor, dtype=np.float32), (-1, 1, 1)))
    )


def texture(details: Array) -> Array:
    """Bring each picture's detail to one contrast everywhere."""
    return evened(details, np.maximum(FAINT * np.sqrt(dot(details, details)), NOISE))


def correlation(first: Array, second: Array) -> Array:
    """Correlate two stacks, tick by tick."""
    return np.asarray(dot(first, second) / np.sqrt(dot(first, first) * dot(second, second) + 1e-9))


def change(stack: Array) -> Array:
    """The change around each tick, over a few ticks so that uneven frame rates matter little."""
    ticks = np.arange(len(stack))
    later, earlier = (stack.take(ticks + np.array([[1], [2]]) * way, axis=0, mode="clip") for way in (1, -1))
    return np.asarray((later[0] - earlier[0]) / 2 + (later[1] - earlier[1]) / 4)


@cache
def _flows(height: int, width: int) -> tuple[Array, Array]:
    y, x = (np.indices((height, width)).reshape(2, -1) - [[(height - 1) / 2], [(width - 1) / 2]]) / max(
        height, width
    )
    one, zero = np.ones_like(x), np.zeros_like(x)
    across = np.array([x, y, one, zero, zero, zero, -x * x, -x * y], np.float32)
    return across, np.array([zero, zero, zero, x, y, one, -x * y, -y * y], np.float32)


def camera_effects(stack: Array, terms: int = 8) -> Array:
    """Return how pictures change with a homography's terms (six are affine), by tick, term and pixel."""
    ticks, height, width = stack.shape
    across = (stack.reshape(-1, width) @ _slope(width)).reshape(ticks, 1, -1)
    down = (_slope(height).T @ stack).reshape(ticks, 1, -1)
    flow_across, flow_down = _flows(height, width)
    effects = across * flow_across[:terms]
    effects[:, 3:] += down * flow_down[3:terms]
    return np.asarray(effects)


def camera_move(terms: Array, height: int, width: int) -> Array:
    """The homographies, in pixels, that rows of those eight terms stand for."""
    side = max(height, width)
    centred = np.array([[1, 0, -(width - 1) / 2], [0, 1, -(height - 1) / 2], [0, 0, side]]) / side
    steps = np.pad(terms / side, [(0, 0), (0, 1)]).reshape(-1, 3, 3)
    return np.asarray(np.linalg.inv(centred) @ (np.eye(3) + steps) @ centred)


def least_squares(effects: Array, target: Array, damping: float) -> Array:
    """For each tick, the mix of effects that comes closest to the target. Weak effects stay near zero."""
    normal = np.vecdot(effects[:, :, None], effects[:, None]).astype(float)  # BLAS is slow on so few rows
    normal += np.eye(normal.shape[1]) * (damping * effects.shape[2])
    return np.linalg.solve(normal, effects @ target.reshape(len(target), -1, 1))[..., 0]
