"""Cuts boxes out of the backbone's maps."""

from typing import cast

import numpy as np

from resight.models.arrays import Array, Map, beside, on_host


def unit(vectors: Array) -> Array:
    """Scaled to length one along the last axis, so that a product is a cosine. Takes a `Map` too."""
    lengths = (vectors[..., None, :] @ vectors[..., None])[..., 0] ** 0.5
    return cast(Array, vectors / lengths.clip(min=1e-9))


def pool_cells(feature_map: Map, boxes: Array, rows: int, columns: int) -> Array:
    """Boxes × cells × channels: each box cut into a grid, with the unit mean of the map under each cell."""
    down = _cell_weights(boxes[:, 1], boxes[:, 3], rows, feature_map.shape[0])
    across = _cell_weights(boxes[:, 0], boxes[:, 2], columns, feature_map.shape[1])
    channels = feature_map.shape[2]
    spans = [(_used(vertical), _used(horizontal)) for vertical, horizontal in zip(down, across, strict=True)]
    down, across = beside(feature_map, down), beside(feature_map, across)
    pooled = beside(feature_map, np.zeros((len(boxes), rows, columns, channels), np.float32))
    for number, (tall, wide) in enumerate(spans):
        under = feature_map[tall, wide]
        by_row = (down[number, :, tall] @ under.reshape(len(under), -1)).reshape(rows, -1, channels)
        pooled[number] = across[number, :, wide] @ by_row
    return unit(on_host(pooled).reshape(len(boxes), rows * columns, channels))


def _used(weights: Array) -> slice:
    used = np.flatnonzero(weights.any(0)).tolist()
    return slice(used[0], used[-1] + 1)


def _cell_weights(starts: Array, lengths: Array, cells: int, size: int) -> Array:
    """Boxes × cells × map positions: how much of each position a cell covers. A cell spans at least one."""
    centres = (starts[:, None] + lengths[:, None] * (np.arange(cells) + 0.5) / cells) * size
    reach = (np.maximum(lengths * size / cells, 1)[:, None, None] + 1) / 2
    distances = np.abs(centres.clip(0, size)[..., None] - (np.arange(size) + 0.5))
    return np.asarray((reach - distances).clip(0, 1), np.float32)
