"""Finds the stored chunks that may share footage with a few seconds of an upload, through the inverted index.

A chunk is indexed by its visual words and by its perceptual hashes. A stretch of the upload asks for both.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from resight.models.arrays import Array
from resight.video.results import STRIP_RATE
from resight.vision.copy_alignment.footage import Footage
from resight.vision.copy_alignment.perceptual_hashes import HASH_STEP, PerceptualHashes, hash_thumbnails
from resight.vision.local_features.chunks import ROTATION_BINS, FeatureChunk, SparseVector, chunk_vector
from resight.vision.local_features.described_frames import DescribedFrame
from resight.vision.local_features.vocabulary import WORDS, vocabulary

HASH_WEIGHT = 0.1
"""Perceptual hashes have a query of their own, so any constant ranks alike."""
ROTATION_SLACK = 0.25
"""A point whose angle is this near the next rotation bin, as a share of a bin, is asked for in both."""
CHUNKS_A_VIDEO = 3
"""Chunks that are asked for, for each video that is wanted: a copy fills several."""

VOTE_ROTATION_BINS = 8

BRIEF_SHOT_S = 1.25

QUERY_POINTS = 600
"""This many of a keyframe's strongest points join a query. More finds smaller insets, and is slower."""
ROTATED_QUERY_POINTS = 150
"""This many join a query for rotated copies, where each point costs seven times as much."""


@dataclass(frozen=True, slots=True)
class Stretch:
    """A few seconds of the upload, with the features and hashes that its candidates are compared with."""

    footage: Footage
    ticks: range
    frames: list[DescribedFrame]
    mirrored_frames: list[DescribedFrame]
    hashes: PerceptualHashes
    hash_step: int

    def without(self, words: Array) -> Self:
        """Drop the points that have any of some words, mirrored or not."""
        frames, mirrored_frames, unwanted = [], [], table_of(words)
        for frame, mirrored in zip(self.frames, self.mirrored_frames, strict=True):
            kept = ~unwanted[frame.features.words] & ~unwanted[mirrored.features.words]
            frames.append(replace(frame, features=frame.features.select(kept)))
            mirrored_frames.append(replace(mirrored, features=mirrored.features.select(kept)))
        return replace(self, frames=frames, mirrored_frames=mirrored_frames)


@dataclass(frozen=True, slots=True)
class ChunkHit:
    """A stored chunk that shares terms with a query."""

    video_id: str
    start_s: float
    end_s: float
    score: float
    earliest_id: str | None = None
    """The earliest video of the group of copies that this one is in."""


Lookup = Callable[[SparseVector, int, Sequence[str]], Sequence[ChunkHit]]
"""Given a query and a count, gives that many of the best chunks, best first.

They are chunks of the videos that the third argument names, or if it is empty of any but the upload.
"""


class HitLimits(NamedTuple):
    """How many candidates are taken from a query. More finds copies behind look-alikes, and reads more."""

    upright: int = 8
    other: int = 3
    """This bounds a query for rotated copies, and one by perceptual hashes."""


class Route(Enum):
    """How a candidate was found."""

    POINTS = auto()
    MIRRORED_POINTS = auto()
    HASHES = auto()


def indexed_vector(footage: Footage, chunk: FeatureChunk, hash_step: int = HASH_STEP) -> SparseVector:
    """What the index must hold of a chunk: the terms of search by example, then those of its hashes."""
    points = chunk_vector(chunk)
    hashes = _hash_terms(
        hash_thumbnails(footage, footage.ticks_between(chunk.start_s, chunk.end_s), hash_step)
    )
    weights = np.full(len(hashes), HASH_WEIGHT, np.float32)
    return SparseVector(np.concatenate([points.terms, hashes]), np.concatenate([points.weights, weights]))


def stretches(footage: Footage, length_s: float, hash_step: int = HASH_STEP) -> Iterator[Stretch]:
    """Cut a video evenly, reading one stretch at a time. A frozen picture is given once, however long."""
    count = max(1, round(footage.duration_s / length_s))
    frozen, was_described = range(0), False
    for start_s, end_s in pairwise(np.linspace(0, footage.duration_s, count + 1).tolist()):
        ticks = footage.ticks_between(start_s, end_s)
        if ticks[-1] in frozen and (was_described or not footage.frames(start_s, end_s)):
            continue
        yield (stretch := _stretch(footage, start_s, end_s, hash_step))
        if ticks[-1] not in frozen:
            frozen = footage.frozen_around(ticks[-1]) if footage.is_frozen(ticks) else range(0)
        was_described = bool(stretch.frames)


def brief_shots(footage: Footage, hash_step: int) -> Iterator[Stretch]:
    """Each brief shot on its own: among its neighbours its words would be lost, and its bars unseen."""
    if len(footage.cuts_s):
        for start_s, end_s in pairwise([0, *footage.cuts_s.tolist(), footage.duration_s]):
            if end_s - start_s <= BRIEF_SHOT_S:
                yield _stretch(footage, start_s, end_s - 1e-3, hash_step)


def find_candidates(
    stretch: Stretch, lookup: Lookup, limits: HitLimits, only: Sequence[str]
) -> list[tuple[Route, ChunkHit]]:
    """Ask the index at most five times. Each query's best hit comes first, then the rest by score."""
    ranked = []
    for route, terms, videos in _queries(stretch, limits):
        count = videos * CHUNKS_A_VIDEO
        if len(terms) and (hits := lookup(SparseVector(terms, np.ones(len(terms), np.float32)), count, only)):
            for rank, hit in enumerate(_merged(hits, stretch)[:videos]):
                ranked.append(((rank > 0, route is Route.HASHES, -hit.score), route, hit))
    return [(route, hit) for _, route, hit in sorted(ranked, key=lambda entry: entry[0])]


def _queries(stretch: Stretch, limits: HitLimits) -> Iterator[tuple[Route, Array, int]]:
    for route, frames in (Route.POINTS, stretch.frames), (Route.MIRRORED_POINTS, stretch.mirrored_frames):
        if frames:
            yield route, _point_terms(frames, QUERY_POINTS, range(1)), limits.upright
            yield (
                route,
                _point_terms(frames, ROTATED_QUERY_POINTS, range(1, ROTATION_BINS)),
                limits.other,
            )
    yield Route.HASHES, _hash_terms(stretch.hashes), limits.other


def _point_terms(frames: Sequence[DescribedFrame], points: int, rotations: range) -> Array:
    words = np.concatenate([frame.features.words[:points] for frame in frames])
    angles = (
        np.concatenate([frame.features.points[:points, 3] for frame in frames]) * ROTATION_BINS / (2 * np.pi)
    )
    kept = ~table_of(vocabulary().stopped)[words]
    shifts = np.add.outer(rotations, [-ROTATION_SLACK, ROTATION_SLACK]).ravel()
    rotated = np.rint(angles[kept, None] + shifts).astype(int) % ROTATION_BINS
    terms = np.sort((words[kept, None] * ROTATION_BINS + rotated).astype(np.int32), axis=None)
    return terms[np.diff(terms, prepend=-1) > 0].astype(np.uint32)  # np.unique hashes, which is slower


def _hash_terms(hashes: PerceptualHashes) -> Array:
    return np.asarray(WORDS * ROTATION_BINS + hashes.words(), np.uint32)


def _merged(hits: Sequence[ChunkHit], stretch: Stretch) -> list[ChunkHit]:
    """Let each hit take in the lesser ones near it, up to the length of a slowed copy of the stretch."""
    longest_s = 2 * len(stretch.ticks) / STRIP_RATE
    merged: list[ChunkHit] = []
    for hit in hits:
        for at, better in enumerate(merged):
            start_s, end_s = min(hit.start_s, better.start_s), max(hit.end_s, better.end_s)
            if hit.video_id == better.video_id and end_s - start_s <= longest_s:
                merged[at] = replace(better, start_s=start_s, end_s=end_s)
                break
        else:
            merged.append(hit)
    return merged


def words_of(frames: Sequence[DescribedFrame]) -> Array:
    return np.concatenate([np.zeros(0, np.uint32), *(frame.features.words for frame in frames)])


def table_of(words: Array) -> Array:
    """Whether each word of the vocabulary is among these."""
    table = np.zeros(WORDS, bool)
    table[words] = True
    return table


def votes(frames: Sequence[DescribedFrame], others: Sequence[DescribedFrame]) -> Array:
    """For each pair of keyframes, the most words that they share under one rotation."""
    tally = np.zeros((len(frames), len(others), VOTE_ROTATION_BINS))
    if tally.size:
        other_words, columns, other_angles = _listed(others, table_of(words_of(frames)))
        words, rows, angles = _listed(frames, table_of(other_words))
        first, stop = (np.searchsorted(other_words, words, side) for side in ("left", "right"))
        counts = stop - first
        mine = np.repeat(np.arange(len(words)), counts)
        theirs = np.arange(len(mine)) + np.repeat(stop - counts.cumsum(), counts)
        rotations = np.rint((other_angles[theirs] - angles[mine]) * VOTE_ROTATION_BINS / (2 * np.pi)).astype(
            int
        )
        np.add.at(tally, (rows[mine], columns[theirs], rotations % VOTE_ROTATION_BINS), 1)
    return np.asarray(tally.max(2))


def _listed(frames: Sequence[DescribedFrame], wanted: Array) -> tuple[Array, Array, Array]:
    """Word, keyframe and angle of the points with wanted words, in order of word, once for each keyframe."""
    words = words_of(frames).astype(np.int64)
    numbers = np.repeat(np.arange(len(frames)), [len(frame.features) for frame in frames])
    angles = np.concatenate([frame.features.points[:, 3] for frame in frames])
    kept = np.flatnonzero(wanted[words])
    kept = kept[np.unique(words[kept] * len(frames) + numbers[kept], return_index=True)[1]]
    return words[kept], numbers[kept], angles[kept]


def _stretch(footage: Footage, start_s: float, end_s: float, hash_step: int) -> Stretch:
    ticks, frames = footage.ticks_between(start_s, end_s), list(footage.frames(start_s, end_s))
    mirrored = [replace(frame, features=frame.features.mirrored()) for frame in frames]
    hashes = hash_thumbnails(footage, ticks, hash_step, every_way=True)
    return Stretch(footage, ticks, frames, mirrored, hashes, hash_step)
