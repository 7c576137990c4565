"""Tells a jingle at one end of a banked sound from a part of that sound."""

from dataclasses import dataclass
from enum import Enum, auto

from resight.models.arrays import Array
from resight.vision.sound_alignment.alignment import SoundSegment

MAX_JINGLE_S = 6.0
"""Platforms close their videos with jingles of two to five seconds."""
MAX_OPENING_S = 4.5
"""A jingle that opens a video is briefer, since viewers have to sit through it."""
EDGE_S = 1.0
"""How far a jingle may lie from the first or the last peak of a sound."""
WHOLE_SHARE = 0.7
"""What makes up this much of a sound is that sound."""


class Jingle(Enum):
    NO = auto()
    PERHAPS = auto()
    YES = auto()


@dataclass(frozen=True, slots=True)
class WholeSound:
    peaks: Array
    duration_s: float

    def opens_with(self, start_s: float) -> bool:
        return bool(start_s - self.peaks["time_s"][0] <= EDGE_S)

    def closes_with(self, end_s: float) -> bool:
        return bool(self.peaks["time_s"][-1] - end_s <= EDGE_S)


def judge(segment: SoundSegment, upload: WholeSound, entry: WholeSound, *, is_sound_file: bool) -> Jingle:
    """Say whether a segment of an upload is a jingle. `is_sound_file` says that the entry is of no video."""
    length_s = segment.other_end_s - segment.other_start_s
    opens, closes = entry.opens_with(segment.other_start_s), entry.closes_with(segment.other_end_s)
    if not (opens or closes) or length_s > min(MAX_JINGLE_S, WHOLE_SHARE * entry.duration_s):
        return Jingle.NO
    is_brief = segment.length_s <= WHOLE_SHARE * upload.duration_s
    opens_both = is_brief and opens and upload.opens_with(segment.start_s)
    closes_both = is_brief and closes and upload.closes_with(segment.end_s)
    if is_sound_file:  # no platform put a jingle on it, but a podcast has a theme
        return Jingle.PERHAPS if opens_both or closes_both else Jingle.NO
    if closes_both or (opens_both and length_s <= MAX_OPENING_S):
        return Jingle.YES
    return Jingle.PERHAPS if opens_both or closes else Jingle.NO  # a compilation has its clips' jingles
