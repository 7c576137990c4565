"""Finds the near ones among many 256-bit hashes, by multi-index hashing (Norouzi, Punjani and Fleet, 2012).

A hash is 16 words of 16 bits. Two hashes within 31 bits of each other must have a word that differs in one
bit at most, so looking up each word and its 16 neighbours loses none. At 48 bits it finds 19 pairs in 20.
Whether a pair is found depends on those two hashes alone, and never on what else is indexed.
"""

from collections.abc import Iterator

import numpy as np

from resight.models.arrays import Array
from resight.video import pdq

WORDS = 16
QUERIES_AT_ONCE = 256
PAIRS_AT_ONCE = 1 << 20
"""Bounds the memory that many copies of one picture take."""
_WORD_OFFSETS = np.arange(WORDS, dtype=np.int32) << 16
_NEIGHBOURS = np.array([0, *(1 << np.arange(16))], np.int32)


class HammingIndex:
    def __init__(self, hashes: Array) -> None:
        self._hashes = np.ascontiguousarray(hashes)
        words = self._hashes.view(np.uint16)
        self._rows = np.argsort(words.T, kind="stable").astype(np.int32).ravel()
        counts = np.bincount((words + _WORD_OFFSETS).ravel(), minlength=WORDS << 16)
        self._counts, self._starts = counts.astype(np.int32), np.cumsum(counts) - counts

    def near(self, queries: Array, max_distance: int) -> Iterator[tuple[Array, Array, Array]]:
        """Yield batches of query numbers, indexed rows and their distances. A pair may come several times."""
        queries = np.ascontiguousarray(queries)
        for first in range(0, len(queries), QUERIES_AT_ONCE):
            words = queries[first : first + QUERIES_AT_ONCE].view(np.uint16) + _WORD_OFFSETS
            probes = (words[..., None] ^ _NEIGHBOURS).ravel()
            used = np.flatnonzero(self._counts[probes])
            batches = np.cumsum(self._counts[probes[used]]) // PAIRS_AT_ONCE
            for batch in np.split(used, np.flatnonzero(np.diff(batches)) + 1):
                counts = self._counts[probes[batch]]
                asked = np.repeat(first + batch // (WORDS * len(_NEIGHBOURS)), counts)
                skipped = np.repeat(self._starts[probes[batch]] - (np.cumsum(counts) - counts), counts)
                rows = self._rows[skipped + np.arange(len(asked))]
                distances = pdq.distance(queries.take(asked, 0), self._hashes.take(rows, 0))
                close = distances <= max_distance
                yield asked[close], rows[close], distances[close]
