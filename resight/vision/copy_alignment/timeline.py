"""Finds the offset and speed at which two stretches run alike."""

from dataclasses import dataclass, replace

import numpy as np

from resight.models.arrays import Array
from resight.vision.copy_alignment import stacks
from resight.vision.copy_alignment.agreement import own_motion

SPEED_STEP = 0.04
CHANCE = 0.15
"""The correlation that unrelated moments reach."""
LOOKS = 0.5
"""How much looks count against motion, which tells moments apart far better."""
BACKDROP = 0.9
"""The share that is taken off the likeness which a moment has to all others."""
PLAIN_BONUS = 1.02
"""Favours an unchanged speed where the footage cannot tell."""
BACKWARDS_GAIN = 1.15
"""How much more a line must gather backwards than forwards."""


@dataclass(frozen=True, slots=True)
class Line:
    column: float
    """At the pivot's row."""
    speed: float
    rows: Array
    """The rows that bear it out best."""
    total: float
    """What it gathers."""


def find_line(mine: Array, theirs: Array, pivot: int, max_speed: float) -> Line:
    """How one stack of detail runs along another. The speed is negative if it runs backwards."""
    forwards, backwards = _similarities(mine, theirs)
    line = best_line(forwards, pivot, max_speed)
    if backwards.max(1).sum() > BACKWARDS_GAIN * line.total:
        rival = best_line(backwards[:, ::-1], pivot, max_speed)
        if rival.total > BACKWARDS_GAIN * line.total:
            return replace(rival, column=len(theirs) - 1 - rival.column, speed=-rival.speed)
    return line


def _similarities(mine: Array, theirs: Array) -> tuple[Array, Array]:
    """How alike each tick of one is to each of the other, above chance: forwards, and backwards."""
    looks = correlations(stacks.texture(mine), stacks.texture(theirs), 1e-3)
    moves = correlations(own_motion(mine), own_motion(theirs), 1e-2)
    looks -= BACKDROP * np.maximum(np.median(looks, axis=1, keepdims=True) - CHANCE, 0)
    looks = np.maximum(LOOKS * (looks - CHANCE), 0)
    return looks + np.maximum(moves - CHANCE, 0), looks + np.maximum(-moves - CHANCE, 0)


def correlations(first: Array, second: Array, floor: float) -> Array:
    first, second = (
        each.reshape(len(each), -1) / np.sqrt((stacks.dot(each, each) + floor) * each[0].size)[:, None]
        for each in (first, second)
    )
    return np.asarray(first @ second.T)


def best_line(scores: Array, pivot: int, max_speed: float) -> Line:
    """The line through a matrix that gathers the most."""
    rows, columns = scores.shape
    steps = round(np.log(max_speed) / SPEED_STEP)
    speeds = max_speed ** (np.arange(-steps, steps + 1) / max(steps, 1))
    # A line may pass the pivot outside the matrix: an excerpt need not hold the moment that was guessed.
    margin = int(rows * max_speed) + 1
    padded = np.pad(scores, [(0, 0), (margin + rows // 2, margin + rows // 2)])
    shifted = np.lib.stride_tricks.sliding_window_view(padded, columns + rows // 2 * 2, 1)
    starts = np.rint(np.outer(speeds, np.arange(rows) - pivot)).astype(int) + margin
    # A slow line keeps more rows within the matrix, which is no merit.
    gathered = shifted[np.arange(rows), starts]
    totals = gathered.sum(1) * np.sqrt(np.minimum(speeds, 1))[:, None]
    totals[steps] *= PLAIN_BONUS
    speed, column = np.unravel_index(totals.argmax(), totals.shape)
    along = gathered[speed, :, column]
    best_rows = np.flatnonzero(along >= along.max() / 2)
    return Line(float(column - rows // 2), float(speeds[speed]), best_rows, float(totals.max()))
