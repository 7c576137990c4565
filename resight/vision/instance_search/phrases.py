"""Randomized visual phrases (Jiang, Meng and Yuan 2012): a frame's confidence map."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from resight.models.arrays import Array

GRID = (8, 4)
"""A partition has this many cells along a frame's long side and along its short side."""


@dataclass(frozen=True)
class Partitions:
    """Random grids over a map. The words in one of their cells are a phrase."""

    cells: Array
    """Rows × columns × rounds: the cell that holds each step of the map, numbered through all rounds."""
    count: int

    def confidence(
        self, places: Array, matched: Array, words: Array, weights: Array, example_words: int
    ) -> Array:
        """Each step's mean, over the rounds, of its phrase's normalised intersection with the example.

        `places` holds x and y in 0..1 for all of a frame's points. Those that `matched` lists, weightiest
        first, have one of the example's `words`, each of which the example holds once.
        """
        rows, columns, rounds = self.cells.shape
        steps = np.minimum((places * (columns, rows)).astype(int), (columns - 1, rows - 1))
        cells = self.cells[steps[:, 1], steps[:, 0]]
        hit = cells[matched]
        _, firsts = np.unique(hit + words[:, None] * self.count, return_index=True)
        shared = np.bincount(hit.ravel()[firsts], weights[firsts // rounds], self.count)
        united = np.bincount(cells.ravel(), minlength=self.count) + example_words - shared
        return np.asarray((shared / united)[self.cells] @ np.full(rounds, 1 / rounds), np.float32)


@lru_cache(maxsize=64)
def partitions(rows: int, columns: int, rounds: int, seed: int = 0) -> Partitions:
    """Draw a random grid for each round, over a confidence map of so many rows and columns."""
    random = np.random.default_rng(seed)
    across, down = GRID if columns >= rows else GRID[::-1]

    def strips(steps: int, count: int) -> Array:
        lines = random.uniform(0, steps, (rounds, count - 1))
        return np.asarray((np.arange(steps)[:, None, None] + 0.5 > lines).sum(2))

    cells = strips(rows, down)[:, None] * across + strips(columns, across)
    return Partitions(cells + np.arange(rounds) * across * down, rounds * across * down)
