"""Chunks: the runs of frames, within one shot, that the inverted index ranks and a search examines."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol, TypeVar

from resight.video.results import Keyframe
from resight.vision.local_features.frames import Frame


@dataclass(frozen=True, slots=True)
class Chunk:
    start_s: float
    end_s: float
    """Out to the shot's ends or to the neighbouring chunks' nearest frames, so neighbours overlap."""
    frames: Sequence[Frame]

    @property
    def shot(self) -> int:
        return self.frames[0].shot


@dataclass(frozen=True, slots=True)
class StoredChunk:
    video_id: str
    chunk: Chunk
    read_keyframes: Callable[[], Sequence[Keyframe]]
    """Gives all of the shot's keyframes from `start_s` to `end_s` inclusive, or none if it is gone."""


class _Stretch(Protocol):
    @property
    def start_s(self) -> float: ...
    @property
    def end_s(self) -> float: ...


class _Moment(Protocol):
    @property
    def time_s(self) -> float: ...
    @property
    def shot(self) -> int: ...


_Frame = TypeVar("_Frame", bound=_Moment)


def chunk_spans(
    frames: Sequence[_Frame], shots: Sequence[_Stretch], max_frames: int
) -> Iterator[tuple[float, float, list[_Frame]]]:
    """The start, end and frames of chunks of even length. None crosses a shot boundary, so no path does."""
    for shot, members in groupby(frames, key=lambda frame: frame.shot):
        own = list(members)
        times_s = [shots[shot].start_s, *(frame.time_s for frame in own), shots[shot].end_s]
        count = -(-len(own) // max_frames)
        for number in range(count):
            first, last = len(own) * number // count, len(own) * (number + 1) // count
            yield min(times_s[first : first + 2]), max(times_s[last : last + 2]), own[first:last]


def cut_chunks(frames: Sequence[Frame], shots: Sequence[_Stretch], max_frames: int) -> Iterator[Chunk]:
    """The chunks of a video whose frames are all in memory."""
    return (Chunk(*span) for span in chunk_spans(frames, shots, max_frames))
