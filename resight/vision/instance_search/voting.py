"""Finds which of many examples a frame may show, by geometric voting over an inverted file of their points.

An example's vote comes from its own points alone, so other examples cannot change it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np

from resight.models.arrays import Array
from resight.vision.instance_search.example import Example
from resight.vision.instance_search.fine_pass import MIN_ROOM, rotation_weights
from resight.vision.local_features.features import LocalFeatures
from resight.vision.local_features.geometry import MAX_GROWTH, MAX_ROTATION, are_inliers
from resight.vision.local_features.vocabulary import DESCRIPTOR_LENGTH, WORDS, vocabulary

PROBES = 12
"""The nearest words of a frame's point that are looked up. More finds fainter things, and is slower."""
MIN_MARGIN = 0.2
"""How far a match must be from chance, at 0, towards identity, at 1. Most chance matches fall short of it."""
MAX_NEIGHBOURS = 24
"""Each match is compared with this many on either side of it, in order of rotation."""
FLIPPED_WEIGHT = 0.8
"""A vote for a mirrored or inverted example has this weight, since those are rarer than plain ones."""
BLOCK = 1 << 13
"""Comparisons that are made at once, which fit the processor's cache."""


@dataclass(frozen=True, slots=True)
class Postings:
    """Points of examples, a row each."""

    owner: Array
    """The example's number."""
    words: Array
    place: Array
    points: Array
    descriptors: Array
    chance: Array

    @classmethod
    def of(cls, number: int, example: Example) -> "Postings":
        """List an example's points, but not its flipped variants: the frame is flipped instead.

        Stop words are left out. They would make a third of all comparisons, and most false votes.
        """
        _, firsts, which = np.unique(example.place, return_index=True, return_inverse=True)
        is_stopped = np.isin(example.words[:, 0], vocabulary().stopped)
        own = np.flatnonzero((example.variant == example.variant[firsts][which]) & ~is_stopped)
        return cls(
            np.full(len(own), number, np.int32),
            example.words[own, 0],
            example.place[own].astype(np.uint16),
            example.points[own].astype(np.float16),
            example.descriptors[own],
            example.chance[own].astype(np.float32),
        )

    @classmethod
    def joined(cls, parts: Sequence["Postings"]) -> "Postings":
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    def select(self, rows: Array) -> "Postings":
        return Postings(*(getattr(self, each.name).take(rows, axis=0) for each in fields(self)))


class FrameQuery:
    """One form of a frame, with the words to look up for each of its points."""

    def __init__(self, features: LocalFeatures, weight: float) -> None:
        self.points, self.weight = features.points, weight
        self.descriptors = features.descriptors.astype(np.float32) / DESCRIPTOR_LENGTH**2
        self.words = vocabulary().near_words(features.descriptors, PROBES)[0]


def queries_of(frame: LocalFeatures) -> Iterator[FrameQuery]:
    """The frame as it is, and in each form that would undo a change that examples are looked for under."""
    yield FrameQuery(frame, 1)
    yield FrameQuery(frame.inverted(), FLIPPED_WEIGHT)
    yield FrameQuery(frame.mirrored(), FLIPPED_WEIGHT)


class InvertedFile:
    """Postings in the order of their words. It never changes, so threads may share it."""

    def __init__(self, postings: Postings) -> None:
        self.postings = postings.select(np.argsort(postings.words))
        self._starts = np.searchsorted(self.postings.words, np.arange(WORDS + 1, dtype=np.uint32))

    def __len__(self) -> int:
        return len(self.postings.words)

    def votes(self, query: FrameQuery) -> tuple[Array, Array]:
        """Return an example's number for each match, and the weight of the inliers of that match's pose."""
        rows, asked, margins = map(np.concatenate, zip(*self._matches(query), strict=True))
        owner = self.postings.owner[rows].astype(np.int64)
        # A point of the frame keeps its best match in each example.
        key = owner * len(query.points) + asked
        order = np.argsort(key - margins.clip(max=1) / 2)
        order = order[np.diff(key[order], prepend=-1) != 0]
        rows, asked, margins, owner = rows[order], asked[order], margins[order], owner[order]
        # A point that matches all over the frame says little each time.
        _, place, repeats = np.unique(
            owner << 16 | self.postings.place[rows], return_inverse=True, return_counts=True
        )
        weights = np.sqrt(margins / np.sqrt(repeats[place]))
        source = self.postings.points.take(rows, axis=0).astype(np.float32)
        return owner, query.weight * _support(owner, source, query.points.take(asked, axis=0), weights)

    def _matches(self, query: FrameQuery) -> Iterator[tuple[Array, Array, Array]]:
        """Block by block: the posting, the frame's point and the margin of each match that beats chance."""
        starts = self._starts[query.words.ravel()]
        counts = self._starts[query.words.ravel() + 1] - starts
        every_row = np.arange(counts.sum()) + (starts - (counts.cumsum() - counts)).repeat(counts)
        every_asked = (np.arange(len(counts)) // PROBES).repeat(counts)
        for first in range(0, len(every_row) + 1, BLOCK):
            rows, asked = every_row[first : first + BLOCK], every_asked[first : first + BLOCK]
            ours = self.postings.descriptors.take(rows, axis=0).astype(np.float32)
            cosines = np.einsum("ij,ij->i", ours, query.descriptors.take(asked, axis=0))
            chance = self.postings.chance.take(rows)
            margins = (cosines - chance) / np.maximum(1 - chance, MIN_ROOM)
            kept = np.flatnonzero(margins > MIN_MARGIN)
            yield rows[kept], asked[kept], margins[kept]


def _support(owner: Array, source: Array, target: Array, weights: Array) -> Array:
    """Return each match's weight, plus that of its inliers among the same example's matches.

    Inliers rotate alike, so once matches are sorted by rotation only neighbours need comparing.
    """
    # The circle is cut where things are upside down, and each example gets a stretch of the line to itself.
    key = owner * 4 * np.pi + (target[:, 3] - source[:, 3] + np.pi) % (2 * np.pi)
    order, support = np.argsort(key), weights.copy()
    key, near = key[order], np.arange(len(order))
    growth = np.log(target[:, 2] / source[:, 2])[order]
    firsts, seconds = [], []
    for step in range(1, MAX_NEIGHBOURS + 1):
        near = near[near + step < len(key)]
        near = near[key[near + step] - key[near] < MAX_ROTATION]
        alike = near[np.abs(growth[near + step] - growth[near]) < MAX_GROWTH]
        firsts.append(order[alike])
        seconds.append(order[alike + step])
    first, second = np.concatenate(firsts), np.concatenate(seconds)
    agree = are_inliers(source, target, first, second) & (target[first, 0] != target[second, 0])
    first, second = first[agree], second[agree]
    np.add.at(support, first, weights[second])
    np.add.at(support, second, weights[first])
    return np.asarray(support * rotation_weights(source, target))
