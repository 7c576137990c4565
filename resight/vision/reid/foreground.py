"""Tells an object from the background inside its box."""

import numpy as np

from resight.models.arrays import Array

_TEMPERATURE = 0.12
"""Of the cosine between cells. Lower follows fine likenesses, and leaves more background in."""
_STEPS = 6
_CENTRE_SPREAD = 0.6


def foreground(cells: Array, box: Array) -> Array:
    """A weight for each unit cell of a crop, up to one. `box` is the object's, within the crop.

    What lies around the box is background. A walk from each cell to cells like it soon ends there if
    it began on background, and stays on the object if it began on the object.
    """
    rows, columns, _ = cells.shape
    centres = (np.indices((rows, columns)).reshape(2, -1).T[:, ::-1] + 0.5) / (columns, rows)
    offsets = 2 * (centres - box[:2]) / box[2:] - 1
    inside = (np.abs(offsets) <= 1).all(1)
    centrality = np.exp(-(offsets**2).sum(1) / (2 * _CENTRE_SPREAD**2))
    if (~inside).sum() < columns // 2 or not inside.any():
        return np.asarray(centrality.reshape(rows, columns), np.float32)

    flat = cells.reshape(rows * columns, -1)
    steps = np.exp((flat @ flat.T - 1) / _TEMPERATURE)
    np.fill_diagonal(steps, 0)
    steps /= steps.sum(1, keepdims=True)
    survival = inside.astype(np.float32)
    for _ in range(_STEPS):
        survival = inside * (steps @ survival)
        survival /= survival.max()
    return np.asarray((survival**2 * np.sqrt(centrality)).reshape(rows, columns), np.float32)
