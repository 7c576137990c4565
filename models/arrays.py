"""Names the arrays that the networks and the vision code exchange, and works on them on any device."""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

Picture: TypeAlias = NDArray[Any]
"""A picture is rows × columns × 3 bytes: blue, green, red."""

Array: TypeAlias = NDArray[Any]

Map: TypeAlias = Any
"""A map is a network's output where it was made: an array, or a tensor on a GPU. Use what both can do."""

Runner: TypeAlias = Callable[..., tuple[Map, ...]]
"""A runner runs one part of a network on a batch of one. Any thread may call it."""


def beside(map_: Map, array: Array) -> Map:
    """Put an array on a map's device, so that the two can be multiplied."""
    return array if isinstance(map_, np.ndarray) else map_.new_tensor(array)


def on_host(map_: Map) -> Array:
    return map_ if isinstance(map_, np.ndarray) else np.asarray(map_.cpu())


def unit(vectors: Array) -> Array:
    """Scale an array or a map to length one along the last axis, so that a product is a cosine."""
    lengths = (vectors[..., None, :] @ vectors[..., None])[..., 0] ** 0.5
    return cast(Array, vectors / lengths.clip(min=1e-9))
