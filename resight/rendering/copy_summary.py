"""Says in a few words how a copy was changed, for tables, pages and sheets."""

from resight.v1.match_pb2 import Copy

SAME_SPEED = 0.03
"""A speed this near 1 is within the error of alignment."""


def what_changed(copy: Copy) -> str:
    changes = copy.changes
    said = {
        "identical bytes": copy.identical,
        "mirrored": changes.mirrored,
        f"turned {changes.turn_degrees}°": changes.turn_degrees,
        "cropped": changes.cropped,
        "inset": changes.inset,
        f"speed {changes.speed:g}": abs(changes.speed - 1) > SAME_SPEED,
        "backwards": changes.backwards,
        "negative": changes.negative,
        "frozen": changes.frozen,
    }
    return ", ".join(words for words, holds in said.items() if holds)
