"""Max-Path (Tran and Yuan 2011): the best trajectory of windows through confidence maps, in linear time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from resight.models.arrays import Array
from resight.settings.search import PathSettings

PEAK_SHARE = 0.6
"""Caps the threshold, or a thing that fills the frame would never stand out from the frame's mean."""

BETA = 2.0
"""This is the factor of equation 3. Higher gives shorter paths and smaller windows."""
WINDOW_SIDES = (0.08, 0.14, 0.25, 0.45)
"""Windows have these sizes, as shares of the frame's long side."""
MAX_MOVE = 0.25
"""A path may move this share of the long side between two frames."""
PATHS_PER_CHUNK = 3
"""This many paths are sought in a chunk. More finds further sightings, and things in clutter."""


@dataclass(frozen=True, slots=True)
class WindowPath:
    """A trajectory: some consecutive frames, with a box of x, y, w and h in 0..1 for each."""

    score: float
    frames: Array
    boxes: Array


def find_paths(
    chunks: Sequence[Array],
    aspect: float,
    settings: PathSettings,
    window_sides: Sequence[float] = WINDOW_SIDES,
) -> list[list[WindowPath]]:
    """Return the paths in each of a shot's consecutive chunks, in windows `aspect` times as wide as high.

    A chunk is maps of frames × rows × columns. Its first path is its part of the best path through the
    whole shot that passes it, with that path's score. So where a thing is faint, its neighbours place it.
    """
    _, rows, columns = chunks[0].shape
    shape = np.array([columns, rows])
    sides = np.outer(window_sides, np.sqrt([aspect, 1 / aspect])) * shape.max()
    sizes, reach = np.clip(sides.round().astype(int), 1, shape), round(MAX_MOVE * shape.max())

    def paths_in(maps: Array, beyond: Array | None) -> Iterator[WindowPath]:
        threshold = _threshold(maps)
        gains = maps - np.float32(threshold)
        for lift in ([] if beyond is None else [beyond]) + [0] * PATHS_PER_CHUNK:
            sums = window_sums(gains, sizes) + lift
            score, steps = max_path(sums, reach) if settings.max_path else best_windows(sums)
            if score <= 0:
                return
            size = sizes[steps[:, 1]]
            near = steps[:, [3, 2]] - size // 2
            near, far = np.maximum(near, 0), np.minimum(near + size, shape)
            yield WindowPath(score, steps[:, 0], np.hstack([near / shape, (far - near) / shape]))
            for frame, (left, top), (right, bottom) in zip(steps[:, 0], near, far, strict=True):
                gains[frame, top:bottom, left:right] = -threshold

    if len(chunks) == 1 or not settings.max_path:
        return [list(paths_in(maps, None)) for maps in chunks]
    sums = [window_sums(maps - np.float32(_threshold(maps)), sizes) for maps in chunks]
    return [list(paths_in(*pair)) for pair in zip(chunks, _gains_beyond(sums, reach), strict=True)]


def _gains_beyond(chunks: Sequence[Array], reach: int) -> Iterator[Array]:
    """Yield, for each chunk's sums, the most that a path gains in other chunks by reaching its end frames."""
    sums = np.concatenate(chunks)
    earlier, later = _totals(sums, reach) - sums, _totals(sums[::-1], reach)[::-1] - sums
    first = 0
    for own in chunks:
        beyond = np.zeros_like(own)
        beyond[0] += earlier[first]
        beyond[-1] += later[first + len(own) - 1]
        yield beyond
        first += len(own)


def _threshold(maps: Array) -> float:
    return min(adaptive_threshold(maps, BETA), PEAK_SHARE * float(maps.max()))


def adaptive_threshold(maps: Array, beta: float) -> float:
    """Equation 3: beta times the mean, over the maps that are not empty, of their non-zero pixels."""
    counts = np.count_nonzero(maps, axis=(1, 2))
    means = maps.sum((1, 2))[counts > 0] / counts[counts > 0]
    return beta * float(means.sum()) / max(len(means), 1)


def window_sums(gains: Array, sizes: Array) -> Array:
    """Frames × sizes × rows × columns: the sum over the window centred on each step, cut off by the frame."""
    return np.array(
        [
            [
                cv2.boxFilter(gain, -1, size, normalize=False, borderType=cv2.BORDER_CONSTANT)
                for size in sizes.tolist()
            ]
            for gain in gains
        ]
    )


def max_path(sums: Array, reach: int) -> tuple[float, Array]:
    """The highest total of a path that moves by at most `reach` steps and one size between frames.

    Returns it with the path's rows of frame, size, row and column.
    """
    totals = _totals(sums, reach)
    steps = [np.array(np.unravel_index(totals.argmax(), totals.shape))]
    spans = np.array([1, reach, reach])
    while (frame := steps[-1][0] - 1) >= 0:
        low, high = np.maximum(steps[-1][1:] - spans, 0), steps[-1][1:] + spans + 1
        neighbours = totals[frame, low[0] : high[0], low[1] : high[1], low[2] : high[2]]
        if neighbours.max() <= 0:
            break
        steps.append(np.array([frame, *(low + np.unravel_index(neighbours.argmax(), neighbours.shape))]))
    return float(totals.max()), np.array(steps[::-1])


def _totals(sums: Array, reach: int) -> Array:
    """Return the highest total of any path that ends in each window."""
    totals = sums.copy()
    kernel = np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
    for frame in range(1, len(totals)):
        before = totals[frame - 1]
        best = np.maximum(before, 0)
        np.maximum(best[1:], before[:-1], out=best[1:])
        np.maximum(best[:-1], before[1:], out=best[:-1])
        totals[frame] += np.array([cv2.dilate(plane, kernel) for plane in best])
    return totals


def best_windows(sums: Array) -> tuple[float, Array]:
    """The baseline: each frame's best window, wherever the others lie, and their mean."""
    flat = sums.reshape(len(sums), -1)
    steps = np.column_stack([np.arange(len(sums)), *np.unravel_index(flat.argmax(1), sums.shape[1:])])
    best = flat.max(1)
    return (float(best[best > 0].mean()) if best.max() > 0 else 0.0), steps[best > 0]
