"""Measures boxes, and cuts them out of pictures and feature maps. A box is x, y, w, h, each from 0 to 1."""

import numpy as np

from resight.models.arrays import Array, Map, beside, on_host, unit

WHOLE = np.array([0.0, 0.0, 1.0, 1.0])
TIME_GRACE_S = 0.02
"""A tracklet still counts as present this long before its first box and after its last."""


def area(boxes: Array) -> Array:
    return np.asarray(boxes[..., 2] * boxes[..., 3])


def intersection(first: Array, second: Array) -> Array:
    """Return the areas shared, broadcasting as arithmetic does."""
    near = np.maximum(first[..., :2], second[..., :2])
    far = np.minimum(first[..., :2] + first[..., 2:], second[..., :2] + second[..., 2:])
    return np.asarray((far - near).clip(0).prod(-1))


def iou(first: Array, second: Array) -> Array:
    """Return the intersection over union, broadcasting as arithmetic does."""
    shared = intersection(first, second)
    return np.asarray(shared / np.maximum(area(first) + area(second) - shared, 1e-12))


def clipped(boxes: Array) -> Array:
    near, far = boxes[..., :2].clip(0, 1), (boxes[..., :2] + boxes[..., 2:]).clip(0, 1)
    return np.concatenate([near, far - near], axis=-1)


def interpolate(times_s: Array, boxes: Array, at_s: Array) -> Array:
    """Return a tracklet's boxes at other times. They are empty where it is absent."""
    between = np.stack([np.interp(at_s, times_s, column) for column in boxes.T], axis=-1)
    present = (at_s >= times_s[0] - TIME_GRACE_S) & (at_s <= times_s[-1] + TIME_GRACE_S)
    return np.asarray(between * present[:, None])


def crop(picture: Array, box: Array) -> Array:
    """Return the pixels under a box, of which there is always at least one."""
    rows, columns = picture.shape[:2]
    left, top = min(max(int(box[0] * columns), 0), columns - 1), min(max(int(box[1] * rows), 0), rows - 1)
    right, bottom = round((box[0] + box[2]) * columns), round((box[1] + box[3]) * rows)
    return picture[top : max(bottom, top + 1), left : max(right, left + 1)]


def pool_cells(feature_map: Map, boxes: Array, rows: int, columns: int) -> Array:
    """Cut each box into a grid, and return the unit mean of the map in each: boxes × cells × channels."""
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
    """Return how much of each position a cell covers: boxes × cells × positions. Each spans one or more."""
    centres = (starts[:, None] + lengths[:, None] * (np.arange(cells) + 0.5) / cells) * size
    reach = (np.maximum(lengths * size / cells, 1)[:, None, None] + 1) / 2
    distances = np.abs(centres.clip(0, size)[..., None] - (np.arange(size) + 0.5))
    return np.asarray((reach - distances).clip(0, 1), np.float32)
