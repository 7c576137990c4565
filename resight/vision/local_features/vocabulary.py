"""The fixed vocabulary: compacts RootSIFT descriptors, and names the visual word of each."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from resight.models.arrays import Array

VERSION = 1
"""Words and descriptors of different versions are never compared."""
PATH = Path(__file__).with_name("vocabulary.npz")
DIMENSIONS = 32
CODEBOOK_SIZE = 512
WORDS = CODEBOOK_SIZE**2
DESCRIPTOR_LENGTH = 160
"""The length of every compact descriptor: as long as lets its elements fit a signed byte."""


def compact(centred: Array, projection: Array) -> Array:
    """Project centred RootSIFT descriptors to `DIMENSIONS` signed bytes each."""
    projected = centred @ projection
    projected *= DESCRIPTOR_LENGTH / np.maximum(np.linalg.norm(projected, axis=1, keepdims=True), 1e-9)
    return np.asarray(projected.round().clip(-127, 127), np.int8)


def cosines(first: Array, second: Array) -> Array:
    """Return the cosine between each compact descriptor of the first set and each of the second."""
    return np.asarray((first.astype(np.float32) / DESCRIPTOR_LENGTH**2) @ second.astype(np.float32).T)


@dataclass(frozen=True)
class Vocabulary:
    """A product quantiser of compact descriptors, as `scripts/build-vocabulary` learns it."""

    mean: Array
    projection: Array
    """128 × DIMENSIONS. Mirroring or inverting a picture changes only the sign along each of these axes."""
    mirror_signs: Array
    inversion_signs: Array
    codebooks: Array
    """2 × CODEBOOK_SIZE × half the dimensions. A word is a centre of each."""
    stopped: Array
    """The stop list: words so common in any picture that they say nothing."""
    background: Array
    """Descriptors drawn at random, which show how near a chance match comes."""

    @cached_property
    def is_stopped(self) -> Array:
        """For each word, whether it is on the stop list."""
        return np.isin(np.arange(WORDS), self.stopped)

    def compact(self, root_sift: Array) -> Array:
        return compact(root_sift - self.mean, self.projection)

    def words(self, descriptors: Array) -> Array:
        first, second = self._costs(descriptors).argmin(2)
        return np.asarray(first * CODEBOOK_SIZE + second, np.uint32)

    def near_words(self, descriptors: Array, count: int) -> tuple[Array, Array]:
        """Each descriptor's nearest words, nearest first, and their squared distances at unit length."""
        # Costs are whole numbers, and sorting numbers is several times as fast as finding their order.
        keys = self._costs(descriptors).astype(np.int32) * CODEBOOK_SIZE
        keys += np.arange(CODEBOOK_SIZE, dtype=np.int32)
        keys.sort(axis=2)
        costs, centres = np.divmod(keys[:, :, :count], CODEBOOK_SIZE)
        # The pair of ranks (i, j) is behind (i + 1)(j + 1) - 1 others, so few pairs can be among the best.
        ranks = np.arange(1, centres.shape[2] + 1)
        first, second = np.nonzero(np.outer(ranks, ranks) <= count)
        sums = costs[0][:, first] + costs[1][:, second]
        best = np.argsort(sums, axis=1)[:, :count]
        words = centres[0][:, first] * CODEBOOK_SIZE + centres[1][:, second]
        distances = 1 + np.take_along_axis(sums, best, 1) / DESCRIPTOR_LENGTH**2
        return np.take_along_axis(words, best, 1).astype(np.uint32), distances.astype(np.float32)

    def _costs(self, descriptors: Array) -> Array:
        """Squared distances from each half to its centres, less the half's own squared length."""
        halves = descriptors.reshape(-1, 2, DIMENSIONS // 2).transpose(1, 0, 2).astype(np.float32)
        costs = halves @ (-2 * self.codebooks.transpose(0, 2, 1))
        costs += (self.codebooks**2).sum(2)[:, None]
        return np.asarray(costs)


@cache
def vocabulary() -> Vocabulary:
    """Load the vocabulary that ships with the package."""
    with np.load(PATH) as stored:
        arrays = dict(stored)
    # Centres are whole numbers, so costs are exact in float32 and every CPU picks the same word.
    return Vocabulary(**arrays | {"codebooks": arrays["codebooks"].astype(np.float32)})
