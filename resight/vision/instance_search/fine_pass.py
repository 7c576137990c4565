"""The fine pass over one chunk: point matches, confidence maps, paths, and the inliers along each path."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from resight.models.arrays import Array
from resight.settings.search import PathSettings
from resight.vision.instance_search.example import Example
from resight.vision.instance_search.maxpath import WindowPath, find_paths
from resight.vision.instance_search.phrases import partitions
from resight.vision.local_features.chunks import FeatureChunk, StoredChunk
from resight.vision.local_features.features import LocalFeatures
from resight.vision.local_features.geometry import fit_affine, seed_inliers
from resight.vision.local_features.vocabulary import DESCRIPTOR_LENGTH, WORDS

MAX_MATCHES = 150
MIN_ROOM = 0.05
"""Chance counts as at least this far from identity. Less would magnify the commonest descriptors' noise."""
_NO_POINT = -1

FAR_APART = 10_000
"""Pixels over which no two matches agree."""
ROTATED_WEIGHT = 0.7
"""A pose on its side or upside down has this weight, since most things stand as their example does."""
SEEDS = 40
"""The weightiest matches of a frame, which each propose a pose."""
WINDOW_SLACK = 0.04
"""A seed may lie this share of the frame outside a window, as a phrase reaches beyond its words."""

MAP_SIDE = 32
"""A confidence map has this many steps along its long side. More places windows better, and is slower."""
MAX_RUN_CHUNKS = 20
"""A path runs through at most this many chunks, about a minute, which bounds how late a search can stop."""


@dataclass(frozen=True, slots=True)
class PointMatches:
    """The matches between an example and one frame, with the weightiest first."""

    pairs: Array
    """Rows of a point's index in the example and in the frame."""
    weights: Array


class PointMatcher:
    """Matches a frame's points to an example's, and weighs each match by how far it beats chance."""

    def __init__(self, example: Example) -> None:
        self._example = example
        self._room = room = np.maximum(1 - example.chance, MIN_ROOM)
        # One product with (descriptor, 1) gives the cosine rescaled so that chance is 0 and identity is 1.
        rows = np.column_stack([example.descriptors / DESCRIPTOR_LENGTH**2, -example.chance]) / room[:, None]
        self._rows = rows.astype(np.float32)
        self._columns = np.ascontiguousarray(self._rows.T)

    @cached_property
    def _by_word(self) -> Array:
        example = self._example
        order = np.argsort((example.word_distances / self._room[:, None]).ravel())
        words, firsts = np.unique(example.words.ravel()[order], return_index=True)
        points = np.full(WORDS, _NO_POINT, np.int32)
        points[words] = order[firsts] // example.words.shape[1]
        return points

    def closely(self, features: LocalFeatures) -> PointMatches:
        """Compare every point with every point of the example."""
        rows = np.ones((len(features), len(self._columns)), np.float32)
        rows[:, :-1] = features.descriptors
        margins = rows @ self._columns
        ours, theirs = margins.argmax(1), np.arange(len(rows))
        return self._weighed(ours, theirs, margins[theirs, ours])

    def quickly(self, features: LocalFeatures) -> PointMatches:
        """Compare each point only with the one that its word leads to."""
        led_to = self._by_word.take(features.words)
        theirs = np.flatnonzero(led_to != _NO_POINT)
        rows = self._rows.take(led_to[theirs], axis=0)
        margins = np.vecdot(rows[:, :-1], features.descriptors[theirs]) + rows[:, -1]
        return self._weighed(led_to[theirs], theirs, margins)

    def _weighed(self, ours: Array, theirs: Array, margins: Array) -> PointMatches:
        found = np.flatnonzero(margins > 0)
        place = self._example.place[ours[found]]
        # A point that matches all over the frame, as in a fence or a page of text, says little each time.
        weights = margins[found] / np.sqrt(np.bincount(place)[place]).astype(np.float32)
        order = np.argsort(-weights)[:MAX_MATCHES]
        return PointMatches(np.column_stack([ours[found[order]], theirs[found[order]]]), weights[order])


@dataclass(frozen=True, slots=True)
class Pose:
    """Where the example lies in a frame."""

    variant: int
    transform: Array
    """2 × 3: from the example's pixels to the frame's 0..1."""


@dataclass(frozen=True, slots=True)
class Vote:
    """The match in a path's window whose inliers weigh most."""

    frame: int
    weight: float
    seed: int
    matches: PointMatches


@dataclass(frozen=True, slots=True)
class CandidatePath:
    """A path of windows through a chunk, with the point matches that support it."""

    stored: StoredChunk
    path: WindowPath
    votes: list[Vote]
    """The votes of the path's frames, with the weightiest first."""

    @property
    def weight(self) -> float:
        return _together(vote.weight for vote in self.votes)


@dataclass(frozen=True, slots=True)
class Examined:
    """A chunk's matches, frame by frame."""

    stored: StoredChunk
    matches: list[PointMatches]
    support: list[Array]
    """For each frame and seed, the weight of the seed's inliers."""

    @property
    def ceiling(self) -> float:
        """No path through the chunk weighs more."""
        return _together(float(seeds.max(initial=0)) for seeds in self.support)

    @property
    def frame_size(self) -> tuple[int, int]:
        features = self.stored.chunk.frames[0].features
        return features.width, features.height

    def places(self) -> list[Array]:
        """Return where each frame's points lie, from 0 to 1."""
        frames = (frame.features for frame in self.stored.chunk.frames)
        return [features.points[:, :2] / (features.width, features.height) for features in frames]


def runs_of(chunks: Iterable[Examined]) -> list[list[Examined]]:
    """Group the chunks that follow each other in one shot."""
    shots: dict[tuple[str, int, tuple[int, int]], list[Examined]] = defaultdict(list)
    for each in chunks:
        shots[each.stored.video_id, each.stored.chunk.shot, each.frame_size].append(each)
    runs: list[list[Examined]] = []
    for own in shots.values():
        end_s = -np.inf
        for each in sorted(own, key=lambda each: each.stored.chunk.start_s):
            if each.stored.chunk.start_s >= end_s or len(runs[-1]) == MAX_RUN_CHUNKS:
                runs.append([])
            runs[-1].append(each)
            end_s = each.stored.chunk.end_s
    return runs


def _with_votes(chunk: Examined, paths: Iterable[WindowPath]) -> Iterator[CandidatePath]:
    """Give each path the seeds in its windows that no earlier path has claimed."""
    places, unclaimed = chunk.places(), list(chunk.support)
    for path in paths:
        votes = []
        for frame, box in zip(path.frames.tolist(), path.boxes, strict=True):
            offsets = places[frame][chunk.matches[frame].pairs[:SEEDS, 1]] - (box[:2] + box[2:] / 2)
            weights = unclaimed[frame] * (np.abs(offsets) <= box[2:] / 2 + WINDOW_SLACK).all(1)
            if weights.any():
                votes.append(Vote(frame, float(weights.max()), int(weights.argmax()), chunk.matches[frame]))
                unclaimed[frame] = unclaimed[frame] - weights
        yield CandidatePath(chunk.stored, path, sorted(votes, key=lambda vote: -vote.weight))


def _together(weights: Iterable[float]) -> float:
    """Agreement in a second frame counts for less, since chance matches last from frame to frame too."""
    return sum(weight * share for weight, share in zip(sorted(weights, reverse=True), (1, 0.5), strict=False))


class FinePass:
    """Compares one example with chunks: quickly to screen them, and then closely to find paths."""

    def __init__(self, example: Example, settings: PathSettings) -> None:
        self._example, self._settings = example, settings
        self._match = PointMatcher(example)
        self._words = len(np.unique(example.place))

    def screen(self, chunk: FeatureChunk) -> float:
        """Estimate a chunk's weight quickly, by its words, with its frames laid far apart as one picture."""
        frames = [frame.features for frame in chunk.frames]
        points = np.concatenate([features.points for features in frames])
        points[:, 0] += FAR_APART * np.arange(len(frames), dtype=np.float32).repeat(
            [len(each) for each in frames]
        )
        descriptors = np.concatenate([features.descriptors for features in frames])
        whole = LocalFeatures(
            0, 0, points, descriptors, np.concatenate([features.words for features in frames])
        )
        return float(self._support(whole, self._match.quickly(whole)).max(initial=0))

    def examine(self, stored: StoredChunk) -> Examined:
        matches = [self._match.closely(frame.features) for frame in stored.chunk.frames]
        support = [
            self._support(frame.features, found)
            for frame, found in zip(stored.chunk.frames, matches, strict=True)
        ]
        return Examined(stored, matches, support)

    def best_first(self, chunks: Iterable[Examined]) -> Iterator[CandidatePath]:
        """Yield candidates by falling weight, looking for a run's paths only once they could be next."""
        waiting: list[CandidatePath] = []
        ceilings = [(max(chunk.ceiling for chunk in run), run) for run in runs_of(chunks)]
        for ceiling, run in sorted(ceilings, key=lambda pair: -pair[0]):
            while waiting and waiting[-1].weight >= ceiling:
                yield waiting.pop()
            for candidate in self.candidates(run):
                if candidate.votes:
                    insort(waiting, candidate, key=lambda each: each.weight)
        yield from reversed(waiting)

    def candidates(self, run: Sequence[Examined]) -> Iterator[CandidatePath]:
        """Yield the paths through consecutive chunks of one shot, cut into one piece for each chunk."""
        maps, aspect = [self._maps(chunk) for chunk in run], self._example.size[0] / self._example.size[1]
        for chunk, paths in zip(run, find_paths(maps, aspect, self._settings), strict=True):
            yield from _with_votes(chunk, paths)

    def _maps(self, chunk: Examined) -> Array:
        size = np.array(chunk.frame_size)
        columns, rows = np.ceil(size * MAP_SIDE / size.max()).astype(int).tolist()
        grids, ours = partitions(rows, columns, self._settings.partitions), self._example.place
        return np.array(
            [
                grids.confidence(
                    place, found.pairs[:, 1], ours[found.pairs[:, 0]], found.weights, self._words
                )
                for place, found in zip(chunk.places(), chunk.matches, strict=True)
            ]
        )

    def pose(self, features: LocalFeatures, vote: Vote) -> Pose:
        """Fit the inliers of a vote's seed. If there are too few, the seed alone gives a similarity."""
        pairs, example = vote.matches.pairs, self._example
        seed = pairs[vote.seed]
        variant = int(example.variant[seed[0]])
        pairs = np.vstack([seed, pairs[example.variant[pairs[:, 0]] == variant]])
        size = np.array([[features.width], [features.height]])
        if fitted := fit_affine(example.points, features.points, pairs, min_inliers=2, seeds=1):
            return Pose(variant, fitted.transform / size)
        source, target = example.points[seed[0]], features.points[seed[1]]
        change = target[2] / source[2] * np.exp(1j * (target[3] - source[3]))
        columns = np.array([change, 1j * change, complex(*target[:2]) - change * complex(*source[:2])])
        return Pose(variant, np.stack([columns.real, columns.imag]) / size)

    def _support(self, features: LocalFeatures, matches: PointMatches) -> Array:
        ours, theirs = matches.pairs.T
        variant, source, target = (
            self._example.variant[ours],
            self._example.points[ours],
            features.points[theirs],
        )
        agree = seed_inliers(source, target, np.s_[:SEEDS]) & (variant == variant[:SEEDS, None])
        # SIFT gives one corner several angles, which is no more evidence.
        agree &= target[:, 0] != target[:SEEDS, :1]
        weights = np.sqrt(matches.weights)
        return np.asarray(
            (agree @ weights + weights[:SEEDS]) * rotation_weights(source[:SEEDS], target[:SEEDS])
        )


def rotation_weights(source: Array, target: Array) -> Array:
    """How much the pose of each match counts for, by how nearly upright it is."""
    upright = np.cos(target[:, 3] - source[:, 3]).clip(0) ** 2
    return np.asarray(ROTATED_WEIGHT + (1 - ROTATED_WEIGHT) * upright)
