from itertools import pairwise, product

import numpy as np
import pytest

from resight.settings.search import PathSettings
from resight.vision.instance_search.maxpath import adaptive_threshold, find_paths, max_path, window_sums


def are_neighbours(first, second):
    return np.abs(np.subtract(first, second)).max() <= 1


def every_path_total(sums):
    windows = list(np.ndindex(sums.shape[1:]))
    neighbours = {one: [other for other in windows if are_neighbours(one, other)] for one in windows}

    def onward(frame, window, total):
        total += sums[frame, *window]
        yield total
        for following in neighbours[window] if frame + 1 < len(sums) else ():
            yield from onward(frame + 1, following, total)

    for frame, window in product(range(len(sums)), windows):
        yield from onward(frame, window, 0.0)


@pytest.mark.parametrize(
    ("shape", "seed"), list(product([(3, 3, 3, 4), (5, 1, 2, 4), (1, 2, 2, 2)], range(6)))
)
def test_max_path_equals_brute_force(shape, seed):
    sums = np.random.default_rng(seed).normal(-0.4 * seed, 1, shape).astype(np.float32)
    score, steps = max_path(sums, reach=1)
    assert score == pytest.approx(max(every_path_total(sums)), abs=1e-5)
    assert sums[*steps.T].sum() == pytest.approx(score, abs=1e-5)
    assert all(
        second[0] == first[0] + 1 and are_neighbours(first, second) for first, second in pairwise(steps)
    )


def test_window_sums_equal_slices():
    gains = np.random.default_rng(0).normal(size=(1, 5, 7)).astype(np.float32)
    sums = window_sums(gains, np.array([[4, 3]]))
    for row, column in np.ndindex(5, 7):
        window = gains[0, max(row - 1, 0) : row + 2, max(column - 2, 0) : column + 2]
        assert sums[0, 0, row, column] == pytest.approx(window.sum(), abs=1e-5)


def test_the_threshold_leaves_out_empty_maps_and_pixels():
    maps = np.array([[[1, 3, 0]], [[0, 0, 0]], [[0, 0, 6]]], np.float32)
    assert adaptive_threshold(maps, beta=2) == 2 * (2 + 6) / 2


def test_a_path_outlasts_a_brighter_flash_which_comes_second():
    maps = np.full((4, 32, 32), 0.01, np.float32)
    for frame in range(4):
        maps[frame, 4:8, 2 * frame : 2 * frame + 4] = 1
    maps[2, 24:28, 24:28] = 2
    [[steady, flash, *_]] = find_paths([maps], 1, PathSettings(), window_sides=(0.125,))
    assert steady.boxes * 32 == pytest.approx(np.array([[2 * frame, 4, 4, 4] for frame in range(4)]))
    assert (flash.frames.tolist(), (flash.boxes * 32).tolist()) == ([2], [[24, 24, 4, 4]])
    [[alone, *_]] = find_paths([maps], 1, PathSettings(max_path=False), window_sides=(0.125,))
    assert alone.boxes[2, 0] * 32 == 24


def test_a_path_runs_through_the_chunks_of_a_shot_even_where_it_is_faint():
    maps = np.full((9, 32, 32), 0.01, np.float32)
    maps[:, 4:8, 4:8] = 1
    maps[3:6, 4:8, 4:8], maps[3:6, 24:28, 24:28] = 0.1, 0.3
    chunks = np.split(maps, 3)
    before, [faint, brighter, *_], after = find_paths(chunks, 1, PathSettings(), window_sides=(0.125,))
    assert (faint.boxes * 32).tolist() == [[4, 4, 4, 4]] * 3
    assert (brighter.boxes * 32).tolist() == [[24, 24, 4, 4]] * 3
    assert before[0].score == pytest.approx(faint.score) == after[0].score


def test_empty_maps_have_no_path():
    assert find_paths([np.zeros((2, 8, 8), np.float32)] * 2, 1, PathSettings()) == [[], []]
