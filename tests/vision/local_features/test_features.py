import cv2
import numpy as np
import pytest
import skimage.data

from resight.errors import StoreError
from resight.settings.search import FeatureSettings
from resight.vision.local_features.described_frames import (
    DescribedFrame,
    choose_frames,
    pack_frames,
    unpack_frames,
)
from resight.vision.local_features.features import extract
from resight.vision.local_features.geometry import verify
from resight.vision.local_features.vocabulary import vocabulary

SETTINGS = FeatureSettings(long_side=512)
PICTURE = skimage.data.astronaut()[:384, :, 1].copy()


@pytest.fixture(scope="module")
def features():
    return extract(PICTURE, SETTINGS)


def test_verification_recovers_an_affine_map(features):
    warp = np.array([[0.6, 0.25, 20], [-0.15, 0.7, 80]])
    found = verify(features, extract(cv2.warpAffine(PICTURE, warp, (512, 384)), SETTINGS))
    assert len(found.inliers) > 80
    assert found.transform[:, :2] == pytest.approx(warp[:, :2], abs=0.01)
    assert found.transform[:, 2] == pytest.approx(warp[:, 2], abs=2)


def test_unrelated_pictures_do_not_verify(features):
    assert verify(features, extract(skimage.data.coffee(), SETTINGS), min_inliers=7) is None


@pytest.mark.parametrize(("change", "changed"), [("mirrored", PICTURE[:, ::-1]), ("inverted", 255 - PICTURE)])
def test_changed_features_are_those_of_the_changed_picture(features, change, changed):
    derived, real = getattr(features, change)(), extract(changed.copy(), SETTINGS)
    found = verify(derived, real)
    assert len(found.inliers) > 0.5 * len(features)
    assert found.transform == pytest.approx(np.eye(2, 3), abs=0.5)
    assert np.mean(derived.words[found.inliers[:, 0]] == real.words[found.inliers[:, 1]]) > 0.6


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (360, 640)])
def test_a_flat_picture_has_no_points(features, shape):
    flat = extract(np.zeros(shape, np.uint8), SETTINGS)
    assert len(flat) == len(flat.mirrored()) == 0
    assert verify(flat, features) is verify(features, flat) is None
    assert len(unpack_frames(pack_frames([DescribedFrame(0, 0, flat)]))[0].features) == 0


def test_near_words_are_the_nearest_of_all_words(features):
    descriptors = features.descriptors[:5]
    words, distances = vocabulary().near_words(descriptors, 20)
    for descriptor, found in zip(descriptors, words, strict=True):
        first, second = ((vocabulary().codebooks - descriptor.reshape(2, 1, -1)) ** 2).sum(2)
        every = np.add.outer(first, second).ravel()
        assert every[found].tolist() == np.sort(every)[:20].tolist()
    assert (np.diff(distances) >= 0).all()


def test_a_frame_is_read_back_from_its_own_range(features):
    first = pack_frames([DescribedFrame(0.5, 0, features.select(np.s_[:9]))])
    [frame] = unpack_frames((first + pack_frames([DescribedFrame(3599.96, 7, features)]))[len(first) :])
    assert (frame.time_s, frame.shot, frame.features.width) == (3599.96, 7, 512)
    assert (frame.features.descriptors == features.descriptors).all()
    assert (frame.features.words == features.words).all()
    assert frame.features.points[:, :3] == pytest.approx(features.points[:, :3], rel=0.02)
    assert np.cos(frame.features.points[:, 3] - features.points[:, 3]).min() > 0.999


def test_damaged_bytes_are_refused(features):
    data = pack_frames([DescribedFrame(0, 0, features)])
    with pytest.raises(StoreError, match="cut short"):
        unpack_frames(data[:-1])
    with pytest.raises(StoreError, match="another version"):
        unpack_frames(b"X" + data[1:])


def test_every_shot_gets_a_frame_and_long_ones_get_one_a_gap():
    times_s = [0, 0.1, *np.arange(0.2, 10.3, 0.2)]
    chosen = choose_frames(times_s, [0, 0] + [1] * 51, FeatureSettings(gap_s=1))
    assert chosen[0] < 2
    assert len(chosen) == 11
    assert choose_frames([], [], SETTINGS) == []


def test_what_a_shot_shows_before_an_early_popup_is_described():
    times_s, shots = [0, 0.5, 1, 1.2, 1.7, 2.2], [0, 0, 1, 1, 1, 1]
    assert {2, 3} <= set(choose_frames(times_s, shots, SETTINGS, popups=[3]))
