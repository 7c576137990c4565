import numpy as np
import pytest

from resight.vision.copy_alignment import homographies
from resight.vision.copy_alignment.alignment import best_line
from resight.vision.copy_alignment.footage import content_box


@pytest.mark.parametrize("seed", range(20))
def test_best_line_recovers_offset_and_speed_through_noise(seed):
    random = np.random.default_rng(seed)
    speed, column = 2 ** random.uniform(-1, 1), random.uniform(40, 56)
    true = column + speed * (np.arange(40) - 20)
    scores = np.exp(-((np.arange(96) - true[:, None]) ** 2)) + random.random((40, 96)) / 4
    line = best_line(scores, 20, max_speed=2)
    assert line.column == pytest.approx(column, abs=1)
    assert line.speed == pytest.approx(speed, rel=0.06)


@pytest.mark.parametrize("wobble", [1e-9, 1e-6, 1e-3, 0.2])
def test_overlap_has_the_area_that_sampling_gives(wobble):
    random, box = np.random.default_rng(0), np.array([0, 0, 1.0, 1])
    points = random.random((20_000, 2))
    for orientation in homographies.ORIENTATIONS:
        warp = orientation + random.uniform(-wobble, wobble, (3, 3))
        inside = (np.abs(homographies.apply(warp, points) - 0.5) < 0.5).all(1)
        assert homographies.area(homographies.overlap(warp, box, box)) == pytest.approx(
            inside.mean(), abs=0.015
        )


def test_content_box_leaves_out_bars_of_any_level():
    thumbnails = np.full((3, 72, 128), 200, np.uint8)
    thumbnails[:, 18:54, 32:] = np.random.default_rng(0).integers(0, 256, (3, 36, 96))
    assert content_box(thumbnails).tolist() == [0.25, 0.25, 1, 0.75]
