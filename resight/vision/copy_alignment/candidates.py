"""What the inverted index holds for copies, what an upload asks it, and the order of the answers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from resight.models.arrays import Array
from resight.settings.copies import CandidateSettings
from resight.video.results import STRIP_RATE
from resight.vision.copy_alignment.footage import Footage
from resight.vision.copy_alignment.sketches import STEP, Sketches, sketch
from resight.vision.copy_alignment.stretch import Stretch
from resight.vision.copy_alignment.words import table_of
from resight.vision.local_features.chunks import Chunk
from resight.vision.local_features.frames import Frame
from resight.vision.local_features.terms import TURNS, SparseVector, chunk_vector
from resight.vision.local_features.vocabulary import WORDS, vocabulary

SKETCH_WEIGHT = 0.1
"""Sketches have a query of their own, so any constant ranks alike."""
TURN_SLACK = 0.25
"""A point whose angle is this near the next turn's, as a share of a turn's width, is asked for in both."""
CHUNKS_A_VIDEO = 3
"""Chunks that are asked for, for each video that is wanted: a copy fills several."""


@dataclass(frozen=True, slots=True)
class Hit:
    """A stored chunk that shares terms with a query."""

    video_id: str
    start_s: float
    end_s: float
    score: float
    earliest_id: str | None = None
    """The earliest video of the group of copies that this one is in."""


Lookup = Callable[[SparseVector, int, Sequence[str]], Sequence[Hit]]
"""Given a query and a count, gives that many of the best chunks, best first.

They are chunks of the videos that the third argument names, or if it is empty of any but the upload.
"""


class Route(Enum):
    """How a candidate was found."""

    POINTS = auto()
    MIRRORED_POINTS = auto()
    SKETCHES = auto()


def indexed_vector(footage: Footage, chunk: Chunk, sketch_step: int = STEP) -> SparseVector:
    """What the index must hold of a chunk: the terms of search by example, then those of its sketches."""
    points = chunk_vector(chunk)
    sketches = _sketch_terms(sketch(footage, footage.ticks_between(chunk.start_s, chunk.end_s), sketch_step))
    weights = np.full(len(sketches), SKETCH_WEIGHT, np.float32)
    return SparseVector(np.concatenate([points.terms, sketches]), np.concatenate([points.weights, weights]))


def find_candidates(
    stretch: Stretch, lookup: Lookup, settings: CandidateSettings, only: Sequence[str]
) -> list[tuple[Route, Hit]]:
    """Ask the index at most five times. Each query's best hit comes first, then the rest by score."""
    ranked = []
    for route, terms, videos in _queries(stretch, settings):
        count = videos * CHUNKS_A_VIDEO
        if len(terms) and (hits := lookup(SparseVector(terms, np.ones(len(terms), np.float32)), count, only)):
            for rank, hit in enumerate(_merged(hits, stretch)[:videos]):
                ranked.append(((rank > 0, route is Route.SKETCHES, -hit.score), route, hit))
    return [(route, hit) for _, route, hit in sorted(ranked, key=lambda entry: entry[0])]


def _queries(stretch: Stretch, settings: CandidateSettings) -> Iterator[tuple[Route, Array, int]]:
    for route, frames in (Route.POINTS, stretch.frames), (Route.MIRRORED_POINTS, stretch.mirrored_frames):
        if frames:
            yield route, _point_terms(frames, settings.query_points, range(1)), settings.hits
            yield route, _point_terms(frames, settings.turned_points, range(1, TURNS)), settings.rare_hits
    yield Route.SKETCHES, _sketch_terms(stretch.sketches), settings.rare_hits


def _point_terms(frames: Sequence[Frame], points: int, turns: range) -> Array:
    words = np.concatenate([frame.features.words[:points] for frame in frames])
    angles = np.concatenate([frame.features.points[:points, 3] for frame in frames]) * TURNS / (2 * np.pi)
    kept = ~table_of(vocabulary().stopped)[words]
    shifts = np.add.outer(turns, [-TURN_SLACK, TURN_SLACK]).ravel()
    turned = np.rint(angles[kept, None] + shifts).astype(int) % TURNS
    terms = np.sort((words[kept, None] * TURNS + turned).astype(np.int32), axis=None)
    return terms[np.diff(terms, prepend=-1) > 0].astype(np.uint32)  # np.unique hashes, which is slower


def _sketch_terms(sketches: Sketches) -> Array:
    return np.asarray(WORDS * TURNS + sketches.words(), np.uint32)


def _merged(hits: Sequence[Hit], stretch: Stretch) -> list[Hit]:
    """Let each hit take in the lesser ones near it, up to the length of a slowed copy of the stretch."""
    longest_s = 2 * len(stretch.ticks) / STRIP_RATE
    merged: list[Hit] = []
    for hit in hits:
        for at, better in enumerate(merged):
            start_s, end_s = min(hit.start_s, better.start_s), max(hit.end_s, better.end_s)
            if hit.video_id == better.video_id and end_s - start_s <= longest_s:
                merged[at] = replace(better, start_s=start_s, end_s=end_s)
                break
        else:
            merged.append(hit)
    return merged
