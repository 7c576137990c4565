"""What one pass over a video yields."""

from dataclasses import dataclass
from typing import Protocol, TypeVar

STRIP_RATE = 8
"""Thumbnails a second. Thumbnail k shows the tick from k / STRIP_RATE seconds."""
PIECE_LENGTH = 64
"""Thumbnails in each piece of a strip but the last."""


class _InShot(Protocol):
    @property
    def time_s(self) -> float: ...
    @property
    def shot(self) -> int: ...


AnyFrame = TypeVar("AnyFrame", bound=_InShot)
"""Any kind of frame that knows its time and its shot, such as a keyframe or its message."""


@dataclass(frozen=True, slots=True)
class Keyframe:
    """A frame kept for analysis, as a player shows it."""

    time_s: float
    shot: int
    jpeg: bytes
    is_popup: bool = False
    """Something has just been laid over the picture, which the next keyframe may no longer show."""
    hue_rotation: float = 0.0
    """A filter has turned the hues by this many degrees since the shot began."""


@dataclass(frozen=True, slots=True)
class StripPiece:
    """The thumbnails from `number * PIECE_LENGTH` on. `resight.video.strip.unpack_thumbnails` reads them."""

    number: int
    packed: bytes


@dataclass(frozen=True, slots=True)
class Shot:
    start_s: float
    end_s: float


@dataclass(frozen=True, slots=True)
class Rendition:
    """One thing that a player could show of a file, such as a track, and its seconds in the analysis."""

    name: str
    start_s: float
    end_s: float
    is_hidden: bool = False
    """The file asks players to leave it out."""


@dataclass(frozen=True, slots=True)
class SoundTrack:
    name: str
    duration_s: float
    peaks: bytes
    """Records of `resight.video.sound_peaks.PEAK`."""
    is_hidden: bool = False
    """It is a whole track, of which the file asks players to leave a part out."""


@dataclass(frozen=True, slots=True)
class Sound:
    tracks: tuple[SoundTrack, ...] = ()
    partial_cause: str | None = None
    """Why some of it could not be read."""


@dataclass(frozen=True, slots=True)
class Excerpt:
    """Some seconds of a file to play, with the sound track of that name or else the first."""

    start_s: float
    end_s: float
    sound_track: str = ""

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s


@dataclass(frozen=True, slots=True)
class Summary:
    """What is known once the last frame is decoded."""

    duration_s: float
    width: int
    height: int
    shots: tuple[Shot, ...]
    partial_cause: str | None
    """Why a part of the file could not be examined."""
    frame_hashes: bytes = b""
    """Records of `resight.video.frame_hashes.FRAME_HASH`."""
    renditions: tuple[Rendition, ...] = ()
    """The main one, then any others. `duration_s` covers them all."""
    sound: Sound = Sound()


def strip_length(duration_s: float) -> int:
    """How many thumbnails a video has."""
    return max(1, round(duration_s * STRIP_RATE))
