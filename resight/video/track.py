"""A track: one run of frames in a file, whichever library decodes it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from av.video.frame import VideoFrame

from resight.video.picture import Display


class TrackFrame(NamedTuple):
    """A frame, with its seconds on the screen from the start of its own track."""

    start_s: float
    end_s: float
    decoded: VideoFrame
    display: Display


@dataclass(frozen=True, slots=True)
class Effort:
    """How much work decoding may take and may save. `Frames` explains the fields."""

    threads: int
    max_gap_s: float
    rough_from: int | None


class Track(ABC):
    is_hidden = False
    """Whether the file asks players to leave it out."""

    def __init__(self, name: str) -> None:
        self.name = name
        """For a person, such as "video track 2"."""
        self.partial_cause: str | None = None
        """Why some of it could not be decoded. It is final after the last frame."""

    @abstractmethod
    def decode(self, effort: Effort) -> Iterator[TrackFrame]:
        """Read the track from its start. Raises VideoError past a limit, or if it cannot be read at all."""
