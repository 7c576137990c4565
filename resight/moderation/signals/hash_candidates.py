"""Pairs the frames of uploads with the frames of entries whose PDQ hashes are near theirs.

It uses multi-index hashing (Norouzi, Punjani and Fleet, 2012). A hash is 16 words of 16 bits. Two hashes
within 31 bits of each other must have a word that differs in one bit at most, so looking up each word and its
16 neighbours loses none. At 48 bits it finds 19 pairs in 20. Whether a pair is found depends on those two
hashes alone, and never on what else is indexed.

Within 31 bits, one such word also begins a run of three that differs in 5 bits at most (going on from the
last word to the first). So the index keeps each word's next two beside it, and fetches few whole hashes.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from resight.models.arrays import Array
from resight.video import pdq
from resight.video.frame_hashes import FRAME_HASH

WORDS = 16
QUERIES_AT_ONCE = 256
PAIRS_AT_ONCE = 1 << 18
"""This bounds the memory that many copies of one picture take."""
_WORD_OFFSETS = np.arange(WORDS, dtype=np.int32) << 16
_NEIGHBOURS = np.array([0, *(1 << np.arange(16))], np.int32)
MAX_DISTANCE = 48
"""This is wider than PDQ's own 31 bits, because an upload may show a frame between two hashed ones."""
MAX_RUN_DISTANCE = 3 * pdq.MATCH_DISTANCE // WORDS
MIN_STABLE_BITS = 150
"""A photograph has about 210. A picture with fewer is plain: its hash is too noisy for the index."""
FEW_BITS = 24
"""So few stable bits agree by chance."""

PAIR = np.dtype([("shown", FRAME_HASH), ("banked", FRAME_HASH), ("distance", "<i2")])
"""A frame of an upload, and the entry's frame that is nearest to it."""
LINK = np.dtype([("query", "<i8"), ("row", "<i8"), ("distance", "<i2")])


class HammingIndex:
    """Finds the near ones among many 256-bit hashes."""

    def __init__(self, hashes: Array) -> None:
        self._hashes = np.ascontiguousarray(hashes)
        columns = self._hashes.view(np.uint16).T.copy()
        rows, tails = np.empty(columns.shape, np.int32), np.empty(columns.shape, np.uint32)
        counts = np.empty((WORDS, 1 << 16), np.int32)
        for place, own in enumerate(columns):
            rows[place] = order = np.argsort(own, kind="stable")
            tails[place] = _tail(columns, place).take(order)
            counts[place] = np.bincount(own, minlength=1 << 16)
        self._rows, self._tails, self._counts = rows.ravel(), tails.ravel(), counts.ravel()
        self._starts = np.cumsum(self._counts) - self._counts

    def near(self, queries: Array, max_distance: int) -> Iterator[tuple[Array, Array, Array]]:
        """Yield batches of query numbers, indexed rows and their distances. A pair may come several times."""
        queries = np.ascontiguousarray(queries)
        for first in range(0, len(queries), QUERIES_AT_ONCE):
            words = queries[first : first + QUERIES_AT_ONCE].view(np.uint16)
            probes = ((words + _WORD_OFFSETS)[..., None] ^ _NEIGHBOURS).ravel()
            tails = _tail(words.T, np.arange(WORDS)).T.ravel()
            used = np.flatnonzero(self._counts[probes])
            batches = np.cumsum(self._counts[probes[used]]) // PAIRS_AT_ONCE
            for batch in np.split(used, np.flatnonzero(np.diff(batches)) + 1):
                counts = self._counts[probes[batch]]
                ends = np.cumsum(counts)
                places = np.repeat(self._starts[probes[batch]] - (ends - counts), counts)
                places += np.arange(len(places))
                if max_distance <= pdq.MATCH_DISTANCE:
                    apart = self._tails.take(places) ^ np.repeat(tails[batch // len(_NEIGHBOURS)], counts)
                    kept = np.flatnonzero(np.bitwise_count(apart) <= MAX_RUN_DISTANCE)
                    places, probed = places[kept], batch[np.searchsorted(ends, kept, "right")]
                else:
                    probed = np.repeat(batch, counts)
                asked, rows = first + probed // (WORDS * len(_NEIGHBOURS)), self._rows[places]
                distances = pdq.distance(queries.take(asked, 0), self._hashes.take(rows, 0))
                close = distances <= max_distance
                yield asked[close], rows[close], distances[close]


def _tail(columns: Array, place: int | Array) -> Array:
    """Join the two words that follow a place, in hashes that lie in columns."""
    return np.asarray(columns[(place + 1) % WORDS].astype(np.uint32) << 16 | columns[(place + 2) % WORDS])


class HashedFrames:
    """The frame hashes of many videos or entries, each under its id."""

    def __init__(self, by_id: Mapping[str, Array]) -> None:
        self.ids = list(by_id)
        self.frames = np.frombuffer(b"".join(each.data for each in by_id.values()), FRAME_HASH)
        self.owners = np.repeat(np.arange(len(by_id)), [len(each) for each in by_id.values()])

    @cached_property
    def index(self) -> HammingIndex:
        return HammingIndex(self.frames["hash"])

    @cached_property
    def plain_rows(self) -> Array:
        return np.flatnonzero(is_plain(self.frames))


def is_plain(frames: Array) -> Array:
    return np.asarray(pdq.count_bits(frames["stable"]) < MIN_STABLE_BITS)


def among_entries(shown: Array, entries: HashedFrames, *, plain: bool) -> dict[str, Array]:
    """Find the `PAIR`s that one upload has with each entry. `plain` also compares plain frames directly."""
    found = [np.zeros(0, LINK)]
    for links in _links(shown, entries, plain):
        found.append(nearest_links(links, links["query"] * len(entries.ids) + entries.owners[links["row"]]))
    links = np.concatenate(found)
    links = nearest_links(links, links["query"] * len(entries.ids) + entries.owners[links["row"]])
    return _by_owner(entries, links, shown[links["query"]], entries.frames[links["row"]])


def among_uploads(banked: Array, uploads: HashedFrames, *, plain: bool) -> dict[str, Array]:
    """Find the `PAIR`s that each upload has with one entry."""
    found = [
        np.zeros(0, LINK),
        *(nearest_links(links, links["row"]) for links in _links(banked, uploads, plain)),
    ]
    links = np.concatenate(found)
    links = nearest_links(links, links["row"])
    return _by_owner(uploads, links, uploads.frames[links["row"]], banked[links["query"]])


def _links(queries: Array, others: HashedFrames, plain: bool) -> Iterator[Array]:
    variants = pdq.variants(queries["hash"], queries["flipped"])
    for asked, rows, distances in others.index.near(variants.reshape(-1, pdq.HASH_BYTES), MAX_DISTANCE):
        yield np.rec.fromarrays([asked // variants.shape[1], rows, distances], LINK)
    if plain and len(others.plain_rows):
        plain_frames = others.frames[others.plain_rows]
        for number in np.flatnonzero(is_plain(queries)):
            distances = _plain_distances(queries[number], plain_frames)
            close = distances <= MAX_DISTANCE
            rows = others.plain_rows[close]
            yield np.rec.fromarrays([np.full_like(rows, number), rows, distances[close]], LINK)


def _plain_distances(frame: Array, others: Array) -> Array:
    """Measure distances by the bits that are stable in both pictures, scaled to the whole hash."""
    both = others["stable"] & frame["stable"]
    shared, either = pdq.count_bits(both), pdq.count_bits(others["stable"] | frame["stable"])
    distances = 256.0 * pdq.count_bits((others["hash"] ^ frame["hash"]) & both) / shared.clip(1)
    # Stripes leave next to no stable bit, so only pixels can tell two striped pictures apart.
    distances[shared < FEW_BITS] = MAX_DISTANCE
    return np.where(either > 2 * shared + FEW_BITS, np.inf, distances)


def nearest_links(links: Array, keys: Array) -> Array:
    """Keep the nearest link under each key, in the order of the keys."""
    order = np.argsort(links["distance"], kind="stable")
    return np.asarray(links[order[np.unique(keys[order], return_index=True)[1]]])


def _by_owner(others: HashedFrames, links: Array, shown: Array, banked: Array) -> dict[str, Array]:
    pairs = np.zeros(len(links), PAIR)
    pairs["shown"], pairs["banked"], pairs["distance"] = shown, banked, links["distance"]
    owners = others.owners[links["row"]]
    order = np.argsort(owners, kind="stable")
    numbers, starts = np.unique(owners[order], return_index=True)
    return {
        others.ids[number]: own
        for number, own in zip(numbers, np.split(pairs[order], starts[1:]), strict=False)
    }
