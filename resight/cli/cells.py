"""Values, as a table's cells show them."""

from collections.abc import Sequence
from typing import Any

NAMES_IN_A_CELL = 3


def word(enum: Any, number: int) -> str:
    """A protobuf enum's value, as "done" for STATUS_DONE."""
    return str(enum.Name(number)).rpartition("_")[2].lower()


def some(names: Sequence[str]) -> str:
    rest = len(names) - NAMES_IN_A_CELL
    return ", ".join(names[:NAMES_IN_A_CELL]) + (f" and {rest} more" if rest > 0 else "")


def clock(time_s: float) -> str:
    minutes, tenths = divmod(round(time_s * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def span(start_s: float, end_s: float) -> str:
    return f"{clock(start_s)}-{clock(end_s)}"
