"""Names for the arrays that the networks and the vision code exchange."""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

Picture: TypeAlias = NDArray[Any]
"""Rows × columns × 3 bytes: blue, green, red."""

Array: TypeAlias = NDArray[Any]

Map: TypeAlias = Any
"""A network's output where it was made: an array, or a tensor on a GPU. Use only what both can do."""

Runner: TypeAlias = Callable[..., tuple[Map, ...]]
"""Runs one part of a network on a batch of one. Any thread may call it."""


def beside(map_: Map, array: Array) -> Map:
    """The array where the map is, so that the two can be multiplied."""
    return array if isinstance(map_, np.ndarray) else map_.new_tensor(array)


def on_host(map_: Map) -> Array:
    return map_ if isinstance(map_, np.ndarray) else np.asarray(map_.cpu())


def unit(vectors: Array) -> Array:
    """Scaled to length one along the last axis, so that a product is a cosine. Takes a `Map` too."""
    lengths = (vectors[..., None, :] @ vectors[..., None])[..., 0] ** 0.5
    return cast(Array, vectors / lengths.clip(min=1e-9))
