import numpy as np
import pytest

from resight.vision.instance_search.phrases import partitions


@pytest.mark.parametrize("seed", range(4))
def test_confidence_equals_brute_force(seed):
    random = np.random.default_rng(seed)
    grids = partitions(6, 10, rounds=5, seed=seed)
    places, matched = random.random((50, 2)), random.permutation(50)[:20]
    words, weights = random.integers(7, size=20), np.sort(random.random(20))[::-1]

    expected = np.zeros((6, 10))
    for grid in grids.cells.transpose(2, 0, 1):
        cell_of = [grid[int(y * 6), int(x * 10)] for x, y in places]
        for cell in np.unique(grid):
            histogram = np.zeros(7)
            for point, word, weight in zip(matched, words, weights, strict=True):
                histogram[word] = max(histogram[word], weight * (cell_of[point] == cell))
            expected[grid == cell] += histogram.sum() / (cell_of.count(cell) + 7 - histogram.sum()) / 5

    assert grids.confidence(places, matched, words, weights, 7) == pytest.approx(expected)


def test_partitions_follow_from_the_seed():
    first, again, other = (partitions.__wrapped__(9, 16, 16, seed).cells for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()
