"""How tables, pages and sheets write an enum, a time, a count, and the changes to a copy."""

from typing import Any

from resight.v1.match_pb2 import Copy
from resight.v1.sound_pb2 import SOUND_MATCH_DIFFERENT, SOUND_MATCH_MUTED, SOUND_MATCH_SAME

SAME_SPEED = 0.03
"""A speed this near 1 is within the error of alignment."""
SAME_PITCH = 0.2


def word(enum: Any, number: int) -> str:
    """Turn a protobuf enum's value into a word, such as "done" for STATUS_DONE."""
    return str(enum.Name(number)).rpartition("_")[2].lower()


def clock(time_s: float) -> str:
    """Write a time as a player shows it, to the tenth of a second."""
    minutes, tenths = divmod(round(time_s * 10), 600)
    lead = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{lead}:{tenths / 10:04.1f}"


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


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
