import numpy as np
import pytest

from resight.moderation.signals import hash_candidates
from resight.video import pdq


@pytest.mark.parametrize("seed", range(3))
def test_the_index_finds_what_brute_force_does(seed, monkeypatch):
    monkeypatch.setattr(hash_candidates, "PAIRS_AT_ONCE", 500)
    random = np.random.default_rng(seed)
    hashes = random.integers(0, 256, (1000, pdq.HASH_BYTES), np.uint8)
    flips = random.permuted(np.arange(256) < random.integers(20, 40, (600, 1)), axis=1)
    queries = hashes[random.integers(0, 1000, 600)] ^ np.packbits(flips, axis=1)

    batches = hash_candidates.HammingIndex(hashes).near(queries, pdq.MATCH_DISTANCE)

    found = {pair for asked, rows, _ in batches for pair in zip(asked.tolist(), rows.tolist(), strict=True)}
    near = np.argwhere(pdq.distance(queries[:, None], hashes) <= pdq.MATCH_DISTANCE)
    assert len(found) > 300
    assert found == set(map(tuple, near.tolist()))


def test_the_index_loses_no_pair_however_its_31_bits_are_spread():
    random = np.random.default_rng(0)
    even = 2 - np.eye(16, dtype=int)
    spreads = [*even, *(random.multinomial(31, random.dirichlet(np.full(16, 5))) for _ in range(500))]
    flips = random.permuted(np.arange(16) < np.array(spreads)[..., None], axis=2).reshape(-1, 256)
    hashes = random.integers(0, 256, (len(flips), pdq.HASH_BYTES), np.uint8)

    batches = hash_candidates.HammingIndex(hashes).near(hashes ^ np.packbits(flips, axis=1), 31)

    assert {row for _, rows, _ in batches for row in rows.tolist()} == set(range(len(hashes)))
