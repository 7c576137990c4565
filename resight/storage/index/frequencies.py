"""Weighs the terms of a sparse query by their inverse document frequency in the whole collection.

Qdrant would count within each shard or segment, so that a point's score would depend on where it lies.
"""

import math
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from resight.models.arrays import Array
from resight.storage.index.backend import IndexBackend, Query, Terms, Vector

TERM_SLOTS = 1 << 22
"""This is more than there are terms. Any term beyond it would share another's count."""
SAMPLE_POINTS = 2048
"""A sample holds so many points. More tells rare terms apart better, and takes longer to read."""
SAMPLE_PAGE = 128
SAMPLE_REFRESH_S = 10
"""The counts of a small collection take in other processes' writes after this long."""
FULL_SAMPLE_REFRESH_S = 300
"""A full sample hardly changes with a write, and each draw reads that many points from every shard."""


class DocumentFrequencies:
    """Counts the points that hold each term."""

    def __init__(self, counts: Array) -> None:
        self._counts = counts

    def count(self, points: Iterable[Array], change: int) -> None:
        """Each point is given by its `slots_of`."""
        for slots in points:
            self._counts[slots] += change

    def weighed(self, queries: Sequence[Query], points: int) -> list[Query]:
        """The weights are those of Qdrant's own formula, for a collection of so many points."""

        def weigh(query: Query) -> Query:
            terms = query.vector
            assert isinstance(terms, Terms)
            holders = self._counts[slots_of(terms)].clip(0, points)
            weights = np.log((points + 1) / (holders + 0.5)) ** query.idf_power * terms.values
            return replace(query, vector=Terms(terms.indices, weights.tolist()))

        return [weigh(query) if query.idf_power else query for query in queries]


class SampledFrequencies:
    """Counts terms in the points that have the lowest ids, for a collection that many processes write.

    Ids are hashes, so those points are a fair sample, and every process draws the same one however the
    collection is sharded. A small collection is counted whole. Threads may share a sample.
    """

    def __init__(self, backend: IndexBackend, name: str, size: int = SAMPLE_POINTS) -> None:
        self._backend, self._name, self._size = backend, name, size
        self._frequencies = DocumentFrequencies(np.zeros(TERM_SLOTS, np.int16))
        self._sample: dict[str, Array] = {}
        self._drawn_at = -math.inf
        self._lock = threading.Lock()

    def expire(self) -> None:
        """Call this after a write, so that the next query counts it if the collection is counted whole."""
        with self._lock:
            if not self._is_full():
                self._drawn_at = -math.inf

    def weighed(self, queries: Sequence[Query]) -> list[Query]:
        """This may block, and raises what the backend does."""
        with self._lock:
            refresh_s = FULL_SAMPLE_REFRESH_S if self._is_full() else SAMPLE_REFRESH_S
            if time.monotonic() - self._drawn_at >= refresh_s:
                self._draw()
                self._drawn_at = time.monotonic()
            return self._frequencies.weighed(queries, len(self._sample))

    def _is_full(self) -> bool:
        return len(self._sample) >= self._size

    def _draw(self) -> None:
        """Only the vectors of points that are new to the sample are read."""
        ids = {point.id for point in self._backend.scroll(self._name, self._size, None)}
        self._frequencies.count([self._sample.pop(gone) for gone in self._sample.keys() - ids], -1)
        new = list(ids - self._sample.keys())
        for start in range(0, len(new), SAMPLE_PAGE):
            vectors = self._backend.vectors(self._name, new[start : start + SAMPLE_PAGE])
            slots = {its_id: slots_of(vector) for its_id, vector in vectors.items()}
            self._frequencies.count(slots.values(), +1)
            self._sample |= slots


def slots_of(vector: Vector) -> Array:
    assert isinstance(vector, Terms)
    return np.array(vector.indices, np.uint32) % TERM_SLOTS
