"""Says in a few words how a copy was changed, for tables, pages and sheets."""

from resight.v1.match_pb2 import Copy
from resight.v1.sound_pb2 import SOUND_MATCH_DIFFERENT, SOUND_MATCH_MUTED, SOUND_MATCH_SAME

SAME_SPEED = 0.03
"""A speed this near 1 is within the error of alignment."""
SAME_PITCH = 0.2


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
        f"pitch {changes.pitch_semitones:+g} semitones": abs(changes.pitch_semitones) >= SAME_PITCH,
        "same sound": copy.sound == SOUND_MATCH_SAME and not copy.identical,
        "other sound": copy.sound == SOUND_MATCH_DIFFERENT,
        "one is muted": copy.sound == SOUND_MATCH_MUTED,
    }
    return ", ".join(words for words, holds in said.items() if holds)
