"""What the inverted index holds of a chunk, and what it is asked for an example.

A term is a visual word with its point's angle, in eighths of a turn. The angles of a thing's points turn
together, so a query for one turn keeps the true words and loses most of those that match by chance.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from resight.models.arrays import Array
from resight.settings.search import ShortlistSettings
from resight.vision.local_features.chunks import Chunk
from resight.vision.local_features.vocabulary import vocabulary

if TYPE_CHECKING:
    from resight.vision.instance_search.example import Example

TURNS = 8
"""A term is word × TURNS + turn."""
LENGTH_EASE = 100
"""Added to a chunk's number of terms, so that one chance word cannot lift a nearly empty chunk."""
PROBES = 4
"""The nearest words of each of the example's points that are asked for."""
PROBE_FALLOFF = 0.04
"""The squared distance, beyond the nearest word's, over which a word's weight falls by e."""
LOOK_WEIGHT = 0.6
"""Of the words of a mirrored or inverted example."""

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True, slots=True)
class SparseVector:
    """To be compared by dot product, with each term weighted by its inverse document frequency."""

    terms: Array
    """Ascending."""
    weights: Array


def chunk_vector(chunk: Chunk) -> SparseVector:
    """Each term counts once, so a fence or a still scene weighs no more than a logo."""
    words = np.concatenate([frame.features.words for frame in chunk.frames])
    angles = np.concatenate([frame.features.points[:, 3] for frame in chunk.frames])
    turns = (angles * (TURNS / (2 * np.pi))).round().astype(np.uint32) % TURNS
    terms = np.unique((words * TURNS + turns)[~np.isin(words, vocabulary().stopped)])
    return SparseVector(terms, np.full(len(terms), (len(terms) + LENGTH_EASE) ** -0.5, np.float32))


def example_vectors(example: "Example", settings: ShortlistSettings) -> list[SparseVector]:
    """A query for each turn, upright first. Give their answers to `shortlist`."""
    words, distances = example.words[:, :PROBES], example.word_distances[:, :PROBES]
    worth = (1 - example.chance) * np.where(example.look, LOOK_WEIGHT, 1)
    weights = worth[:, None] * np.exp((distances[:, :1] - distances) / PROBE_FALLOFF)
    weights[np.isin(words, vocabulary().stopped)] = 0

    angles = example.points[:, 3:] * (TURNS / (2 * np.pi))
    turns = np.floor(angles) + np.array([0, 1])
    nearness = np.minimum(1.5 * (1 - np.abs(turns - angles)), 1)
    terms = (words[:, :, None] * TURNS + (turns % TURNS).astype(np.uint32)[:, None]).ravel()
    weights = (weights[:, :, None] * nearness[:, None]).ravel()

    order = np.argsort(-weights)[: np.count_nonzero(weights)]
    kept = order[np.sort(np.unique(terms[order], return_index=True)[1])[: settings.query_terms]]
    terms, weights = terms[kept], weights[kept].astype(np.float32)
    vectors = []
    for turn in range(TURNS):
        turned = turned_by(terms, turn)
        order = turned.argsort()
        vectors.append(SparseVector(turned[order], weights[order] * (settings.turned_weight if turn else 1)))
    return vectors


def turned_by(terms: Array, turns: Array | int) -> Array:
    """The same words, with their points turned by so many eighths."""
    return np.asarray(terms - terms % TURNS + (terms + turns) % TURNS)


def shortlist(answers: Iterable[Sequence[tuple[Key, float]]]) -> list[tuple[Key, float]]:
    """Merge the index's chunks and scores for each query: each with its best score, the highest first."""
    hits = sorted((hit for answer in answers for hit in answer), key=lambda hit: -hit[1])
    best: dict[Key, float] = {}
    for key, score in hits:
        best.setdefault(key, score)
    return list(best.items())
