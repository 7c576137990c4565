import cv2
import numpy as np
import pytest

from resight.vision.reid.layout import Layout
from tests import clips, overlays
from tests.overlays import SIZE

PHOTOS = ("astronaut", "chelsea", "coffee", "rocket")
WHOLE = [0, 0, 1, 1]


def layout(earlier, later=None, **options):
    pictures = earlier, earlier if later is None else later
    return Layout(*(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in pictures), **options)


def two_frames(name, moving=True):
    return clips.pan(name, 2, SIZE, fps=1, speed=0.1 * moving)


@pytest.mark.parametrize("moving", [True, False])
@pytest.mark.parametrize("name", PHOTOS)
def test_plain_footage_is_its_own_window(name, moving):
    assert layout(*two_frames(name, moving), is_bumper=True).window.tolist() == WHOLE


@pytest.mark.parametrize("name", PHOTOS)
def test_cards_and_text_templates_have_no_window(name):
    photo = clips.photo(name, SIZE)
    assert layout(overlays.end_card(photo, name)).window is None
    assert layout(overlays.quoted(photo, "Nothing great was\never done in a hurry")).window is None


def test_a_card_whose_lettering_changes_is_still_a_card():
    ground = cv2.GaussianBlur(clips.photo("coffee", SIZE), (0, 0), 25)
    assert layout(*(overlays.quoted(ground, text) for text in ("Three tips for", "a better morning"))).is_card


@pytest.mark.parametrize("moving", [True, False])
@pytest.mark.parametrize("name", PHOTOS)
def test_the_window_leaves_out_a_news_frame(name, moving):
    x, y, w, h = layout(*map(overlays.in_news_frame, two_frames(name, moving))).window
    assert x + w <= 0.72
    assert y + h <= 0.79
    assert w * h > 0.3


@pytest.mark.parametrize("name", PHOTOS)
def test_the_window_leaves_out_a_game_display(name):
    _, y, w, h = layout(*map(overlays.with_game_display, two_frames(name))).window
    assert 0.12 <= y < y + h <= 315 / 360
    assert w * h > 0.6


def test_a_caption_over_moving_footage_makes_no_card():
    window = layout(*(overlays.quoted(each, "Wait for the end") for each in two_frames("coffee"))).window
    assert window[2] * window[3] > 0.35


@pytest.mark.parametrize("shape", [(1, 1), (2, 640), (640, 3), (40, 33)])
def test_any_shape_of_picture_has_a_layout(shape):
    noise = np.random.default_rng(0).integers(0, 256, (2, *shape), np.uint8)
    found = Layout(*noise)
    assert not found.is_card
    assert 0 <= found.overlay_share(np.array(WHOLE)) <= 1
