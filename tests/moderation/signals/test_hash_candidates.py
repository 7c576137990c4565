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
