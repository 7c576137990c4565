"""What the inverted index is asked for an example: wide queries for its usual forms, narrow for all."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from resight.models.arrays import Array
from resight.vision.instance_search.example import GIVEN, MIRRORED, Example
from resight.vision.local_features.chunks import ROTATION_BINS, SparseVector
from resight.vision.local_features.vocabulary import vocabulary

PROBE_FALLOFF = 0.1
"""The squared distance, beyond the nearest word's, over which a word's weight falls by e."""
WIDE_TERMS = 10_000
"""A faint thing's points stray to farther words, so more terms rank it better. They also slow the index."""
NARROW_TERMS = 2500
VARIANT_WEIGHT = 0.6
"""The words of a mirrored or inverted variant have this weight in a narrow query."""
ROTATED_WEIGHT = 0.75
"""A query for an example that is not upright has this weight."""


@dataclass(frozen=True, slots=True)
class QueryGroup:
    """Queries whose scores are on one scale. Those of other groups can be compared only by rank."""

    queries: list[SparseVector]
    places: int
    """The group fills this many places of the shortlist in each round."""


def query_groups(example: Example) -> Iterator[QueryGroup]:
    """Yield the likeliest first. Forms are asked for apart, as each one's terms are noise to the others."""
    is_given = example.variant == GIVEN
    in_other_tones = ~is_given & (example.variant != MIRRORED)
    yield QueryGroup([_query(*_terms(example, is_given, WIDE_TERMS))], places=2)
    yield QueryGroup([_query(*_terms(example, in_other_tones, WIDE_TERMS))], places=1)
    terms, weights = _terms(example, np.where(is_given, 1, VARIANT_WEIGHT), NARROW_TERMS)
    rotations = [
        _query(_rotated(terms, rotation), weights * (ROTATED_WEIGHT if rotation else 1))
        for rotation in range(ROTATION_BINS)
    ]
    yield QueryGroup(rotations, places=1)


def _terms(example: Example, point_weights: Array, count: int) -> tuple[Array, Array]:
    """Return the weightiest terms of the upright example, and their weights."""
    own = np.flatnonzero(point_weights)
    words, distances = example.words[own], example.word_distances[own]
    worth = np.sqrt((1 - example.chance[own]).clip(0)) * point_weights[own]
    weights = worth[:, None] * np.exp((distances[:, :1] - distances) / PROBE_FALLOFF)
    weights[vocabulary().is_stopped[words]] = 0

    angles = example.points[own, 3:] * (ROTATION_BINS / (2 * np.pi))
    rotations = np.floor(angles) + np.array([0, 1])
    nearness = np.minimum(1.5 * (1 - np.abs(rotations - angles)), 1)
    terms = words[:, :, None] * ROTATION_BINS + (rotations % ROTATION_BINS).astype(np.uint32)[:, None]
    terms, which = np.unique(terms.ravel(), return_inverse=True)
    # Points that share a term add up in squares, since many of them are views of one place.
    weights = np.sqrt(np.bincount(which, (weights[:, :, None] * nearness[:, None]).ravel() ** 2))
    kept = np.argsort(-weights)[: min(count, np.count_nonzero(weights))]
    return terms[kept], weights[kept].astype(np.float32)


def _query(terms: Array, weights: Array) -> SparseVector:
    order = terms.argsort()
    return SparseVector(terms[order], weights[order])


def _rotated(terms: Array, rotation: int) -> Array:
    """Rotate the points of some terms by so many bins."""
    return np.asarray(terms - terms % ROTATION_BINS + (terms + rotation) % ROTATION_BINS)
