"""What one pass over a video yields."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Keyframe:
    """A frame kept for analysis, as a player shows it."""

    time_s: float
    shot: int
    jpeg: bytes


@dataclass(frozen=True, slots=True)
class Shot:
    start_s: float
    end_s: float


@dataclass(frozen=True, slots=True)
class Summary:
    """What is known once the last frame is decoded."""

    duration_s: float
    width: int
    height: int
    shots: tuple[Shot, ...]
    partial_cause: str | None
    """Why the file could not be read to its end."""
