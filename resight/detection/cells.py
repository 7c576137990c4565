"""Cuts boxes out of the backbone's maps."""

import numpy as np

from resight.models.arrays import Array


def unit(vectors: Array) -> Array:
    """Scaled to length one along the last axis, so that a product is a cosine."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return np.asarray(vectors / np.maximum(lengths, 1e-9)[..., None])


def pool_cells(feature_map: Array, boxes: Array, rows: int, columns: int) -> Array:
    """Boxes × cells × channels: each box cut into a grid, with the unit mean of the map under each cell."""
    down = _cell_weights(boxes[:, 1], boxes[:, 3], rows, feature_map.shape[0])
    across = _cell_weights(boxes[:, 0], boxes[:, 2], columns, feature_map.shape[1])
    pooled = np.empty((len(boxes), rows, columns, feature_map.shape[2]), np.float32)
    for number, (vertical, horizontal) in enumerate(zip(down, across, strict=True)):
        tall, wide = (slice(used[0], used[-1] + 1) for used in map(_used, (vertical, horizontal)))
        pooled[number] = horizontal[:, wide] @ np.tensordot(vertical[:, tall], feature_map[tall, wide], 1)
    return unit(pooled.reshape(len(boxes), rows * columns, feature_map.shape[2]))


def _used(weights: Array) -> Array:
    return np.flatnonzero(weights.any(0))


def _cell_weights(starts: Array, lengths: Array, cells: int, size: int) -> Array:
    """Boxes × cells × map positions: how much of each position a cell covers. A cell spans at least one."""
    centres = (starts[:, None] + lengths[:, None] * (np.arange(cells) + 0.5) / cells) * size
    reach = (np.maximum(lengths * size / cells, 1)[:, None, None] + 1) / 2
    distances = np.abs(centres.clip(0, size)[..., None] - (np.arange(size) + 0.5))
    return np.asarray((reach - distances).clip(0, 1), np.float32)
