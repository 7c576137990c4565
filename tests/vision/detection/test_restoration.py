import cv2
import numpy as np
import pytest

from resight.vision.detection.restoration import restored
from tests.clips import photo
from tests.effects import with_channels_split, with_hues_turned

SIZE = (640, 360)


def compressed(picture):
    return cv2.imdecode(cv2.imencode(".jpg", picture)[1], cv2.IMREAD_COLOR)


def error(first, second):
    return cv2.absdiff(first, second)[20:-20, 20:-20].mean()


@pytest.mark.parametrize("name", ["astronaut", "coffee", "chelsea"])
@pytest.mark.parametrize("shift", [(0, 10), (-8, 0), (5, -15)])
def test_split_channels_are_put_back(name, shift):
    split = compressed(with_channels_split(photo(name, SIZE), *shift))
    assert error(restored(split, 0), photo(name, SIZE)) < error(split, photo(name, SIZE)) / 2


def test_hues_are_turned_back():
    turned = with_hues_turned(photo("coffee"), 120)[..., ::-1].copy()
    original = photo("coffee")[..., ::-1].copy()
    assert error(restored(turned, 120), original) < error(turned, original) / 2


@pytest.mark.parametrize(
    "picture",
    [
        photo("rocket", SIZE),
        photo("astronaut", SIZE) * np.uint8([1, 0, 0]),
        np.random.default_rng(0).integers(0, 256, (360, 640, 3), np.uint8),
        np.zeros((360, 640, 3), np.uint8),
        photo("coffee", (640, 4)),
        photo("coffee", (2, 2)),
    ],
    ids=["a photo", "one channel", "noise", "black", "a sliver", "a speck"],
)
def test_other_pictures_are_left_as_they_are(picture):
    assert np.array_equal(restored(picture, 0), picture)
