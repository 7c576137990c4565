"""What the search for copies finds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from resight.video.results import STRIP_RATE
from resight.vision.copy_alignment.footage import Footage


@dataclass(frozen=True, slots=True)
class Changes:
    """What turns the other video into this one."""

    mirrored: bool
    turn_degrees: int
    """Clockwise, after any mirroring, from -179 to 180."""
    shown: float
    """The share of the other's picture that this one shows."""
    filled: float
    """The share of this picture that shows the other."""
    speed: float
    backwards: bool = False
    negative: bool = False
    frozen: bool = False
    """One moment of the footage is held still."""

    @property
    def cropped(self) -> bool:
        return self.shown < 0.9

    @property
    def inset(self) -> bool:
        """Among bars, a blurred fill or other footage."""
        return self.filled < 0.9

    def reversed(self) -> "Changes":
        degrees = self.turn_degrees if self.mirrored or self.turn_degrees == 180 else -self.turn_degrees
        return replace(self, turn_degrees=degrees, shown=self.filled, filled=self.shown, speed=1 / self.speed)


@dataclass(frozen=True, slots=True)
class Segment:
    """Some seconds of one video that show some seconds of another."""

    start_s: float
    end_s: float
    other_start_s: float
    other_end_s: float
    score: float
    """How alike the two look, in 0..1."""
    motion: float | None
    """The correlation of what moves, or None if it rests on appearance alone."""
    changes: Changes
    inconclusive: bool = False
    """Only a part of the picture agrees, or too little was seen to be sure. Only banks keep such a one."""

    @property
    def moves(self) -> bool:
        return self.motion is not None

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def ticks(self) -> range:
        return range(round(self.start_s * STRIP_RATE), round(self.end_s * STRIP_RATE))

    def other_time_s(self, time_s: float) -> float:
        share = (time_s - self.start_s) / self.length_s
        if self.changes.backwards:
            share = 1 - share
        return self.other_start_s + share * (self.other_end_s - self.other_start_s)

    def reversed(self) -> "Segment":
        times_s = self.other_start_s, self.other_end_s, self.start_s, self.end_s
        return Segment(*times_s, self.score, self.motion, self.changes.reversed(), self.inconclusive)


@dataclass(frozen=True, slots=True)
class AlignedCopy:
    """All the footage that one video shares with another, as the first sees it."""

    other_video_id: str
    segments: tuple[Segment, ...]
    """The shared segments, in order of their start in this video."""
    coverage: float
    other_coverage: float
    """The share of each video's time that the segments cover."""

    @classmethod
    def of(cls, other_video_id: str, segments: list[Segment], footage: Footage, other: Footage) -> Self:
        return cls(
            other_video_id,
            tuple(sorted(segments, key=lambda each: each.start_s)),
            _coverage([(each.start_s, each.end_s) for each in segments], footage),
            _coverage([(each.other_start_s, each.other_end_s) for each in segments], other),
        )

    @classmethod
    def whole(cls, other_video_id: str, duration_s: float) -> Self:
        """All of a video, unchanged."""
        segment = Segment(0, duration_s, 0, duration_s, 1, 1, Changes(False, 0, 1, 1, 1))
        return cls(other_video_id, (segment,), 1, 1)

    @property
    def score(self) -> float:
        total_s = sum(segment.length_s for segment in self.segments)
        return sum(segment.score * segment.length_s for segment in self.segments) / total_s

    @property
    def inconclusive(self) -> bool:
        return all(segment.inconclusive for segment in self.segments)

    @property
    def changes(self) -> Changes:
        """Those of the longest segment, a conclusive one if there is any."""
        return max(self.segments, key=lambda segment: (not segment.inconclusive, segment.length_s)).changes

    def reversed(self, video_id: str) -> "AlignedCopy":
        """The same copy as the other video sees it, given this video's id."""
        segments = sorted((each.reversed() for each in self.segments), key=lambda each: each.start_s)
        return AlignedCopy(video_id, tuple(segments), self.other_coverage, self.coverage)


def _coverage(spans: list[tuple[float, float]], footage: Footage) -> float:
    """Return the coverage of the best covered rendition. One shorter than the main track counts for less."""
    return max(
        _covered_s((max(start_s, first_s), min(end_s, last_s)) for start_s, end_s in spans)
        / max(last_s - first_s, footage.played_s)
        for first_s, last_s in footage.renditions
    )


def _covered_s(spans: Iterable[tuple[float, float]]) -> float:
    """The length of a union of spans."""
    total_s, reached_s = 0.0, float("-inf")
    for start_s, end_s in sorted(spans):
        total_s += max(0, end_s - max(start_s, reached_s))
        reached_s = max(reached_s, end_s)
    return total_s
