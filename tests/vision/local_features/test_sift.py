import cv2
import numpy as np
import pytest
import skimage.data

from resight.models.arrays import unit
from resight.vision.local_features.features import MIN_CONTRAST, root_sift
from resight.vision.local_features.sift import ScaleSpace


@pytest.mark.parametrize("sampling", [4 / 3, 2])
def test_points_and_descriptors_are_those_of_opencv_which_the_release_stored(sampling):
    grey = skimage.data.camera()[:320]
    points, descriptors = root_sift(grey, 300, MIN_CONTRAST, sampling)
    theirs, histograms = cv2.SIFT.create(0, 3, MIN_CONTRAST, 10, 1.6, True).detectAndCompute(grey, None)
    cosines = descriptors @ unit(np.sqrt(histograms)).T
    nearest = np.array([(*each.pt, each.size, np.radians(each.angle)) for each in theirs])[cosines.argmax(1)]
    same = np.linalg.norm(points[:, :2] - 0.5 - nearest[:, :2], axis=1) < 1
    assert same.mean() > 0.55
    assert np.median(cosines.max(1)[same]) > 0.98
    assert np.median(points[same, 2] / nearest[same, 2]) == pytest.approx(1, abs=0.03)
    assert np.median(np.cos(points[same, 3] - nearest[same, 3])) > 0.995


@pytest.mark.parametrize("seed", range(8))
def test_a_blob_is_found_at_its_place_and_size(seed):
    random = np.random.default_rng(seed)
    x, y, sigma = *random.uniform(40, 60, 2), random.uniform(1.5, 8)
    rows, columns = np.indices((101, 120)) + 0.5
    bump = 100 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma**2))
    blobs = ScaleSpace(128 + random.choice([-1, 1]) * bump, 4 / 3).extrema(MIN_CONTRAST)
    strongest = blobs[blobs[:, 3].argmax()]
    assert strongest[:2] == pytest.approx([x, y], abs=0.3)
    assert strongest[2] == pytest.approx(2 * sigma, rel=0.2)


@pytest.mark.parametrize("seed", range(8))
def test_noise_of_any_shape_gives_unit_descriptors_within_the_picture(seed):
    random = np.random.default_rng(seed)
    grey = random.choice([0, 255], random.integers(1, 80, 2)).astype(np.uint8)
    points, descriptors = root_sift(grey, 50, MIN_CONTRAST, random.uniform(1, 2))
    assert ((points[:, :2] > 0) & (points[:, :2] < grey.shape[::-1])).all()
    assert np.linalg.norm(descriptors, axis=1) == pytest.approx(np.ones(len(points)), abs=1e-3)
