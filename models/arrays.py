"""Names for the arrays that the networks and the vision code exchange."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Picture: TypeAlias = NDArray[Any]
"""Rows × columns × 3 bytes: blue, green, red."""

Array: TypeAlias = NDArray[Any]
