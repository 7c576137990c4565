"""Chunks are the runs of frames, within one shot, that the inverted index ranks and a search examines.

The index holds each as a sparse vector of terms. A term is a visual word with its point's angle, in eighths
of a circle. A thing's points rotate together, so a query for one rotation keeps the true words and loses most
of those that match by chance.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol

import numpy as np

from resight.models.arrays import Array
from resight.video.results import AnyFrame, Keyframe
from resight.vision.local_features.described_frames import DescribedFrame
from resight.vision.local_features.vocabulary import vocabulary

ROTATION_BINS = 8
"""Angles fall into this many bins. A term is word × ROTATION_BINS + bin."""
LENGTH_EASE = 100
"""This is added to a chunk's number of terms, so that one chance word cannot lift a nearly empty chunk."""

CHUNK_FRAMES = 3
"""A chunk holds at most this many frames. Among the words of more, a small thing would be lost."""


@dataclass(frozen=True, slots=True)
class FeatureChunk:
    """A few seconds of one shot, with the local features of its described keyframes."""

    start_s: float
    end_s: float
    """Out to the shot's ends or to the neighbouring chunks' nearest frames, so neighbours overlap."""
    frames: Sequence[DescribedFrame]

    @property
    def shot(self) -> int:
        return self.frames[0].shot


@dataclass(frozen=True, slots=True)
class StoredChunk:
    """A chunk of a stored video, with a way to read its keyframes."""

    video_id: str
    chunk: FeatureChunk
    read_keyframes: Callable[[], Sequence[Keyframe]]
    """Gives all of the shot's keyframes from `start_s` to `end_s` inclusive, or none if it is gone."""


class _Stretch(Protocol):
    @property
    def start_s(self) -> float: ...
    @property
    def end_s(self) -> float: ...


def chunk_spans(
    frames: Sequence[AnyFrame], shots: Sequence[_Stretch]
) -> Iterator[tuple[float, float, list[AnyFrame]]]:
    """The start, end and frames of chunks of even length. None crosses a shot boundary, so no path does."""
    for shot, members in groupby(frames, key=lambda frame: frame.shot):
        own = list(members)
        times_s = [shots[shot].start_s, *(frame.time_s for frame in own), shots[shot].end_s]
        count = -(-len(own) // CHUNK_FRAMES)
        for number in range(count):
            first, last = len(own) * number // count, len(own) * (number + 1) // count
            yield min(times_s[first : first + 2]), max(times_s[last : last + 2]), own[first:last]


def cut_chunks(frames: Sequence[DescribedFrame], shots: Sequence[_Stretch]) -> Iterator[FeatureChunk]:
    """The chunks of a video whose frames are all in memory."""
    return (FeatureChunk(*span) for span in chunk_spans(frames, shots))


@dataclass(frozen=True, slots=True)
class SparseVector:
    """To be compared by dot product, with each term weighted by its inverse document frequency."""

    terms: Array
    """The terms are distinct, and in ascending order."""
    weights: Array


def chunk_vector(chunk: FeatureChunk) -> SparseVector:
    """Each term counts once, so a fence or a still scene weighs no more than a logo."""
    words = np.concatenate([frame.features.words for frame in chunk.frames])
    angles = np.concatenate([frame.features.points[:, 3] for frame in chunk.frames])
    rotations = (angles * (ROTATION_BINS / (2 * np.pi))).round().astype(np.uint32) % ROTATION_BINS
    terms = np.unique((words * ROTATION_BINS + rotations)[~vocabulary().is_stopped[words]])
    return SparseVector(terms, np.full(len(terms), (len(terms) + LENGTH_EASE) ** -0.5, np.float32))
