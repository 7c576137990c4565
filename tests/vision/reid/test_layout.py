import cv2
import numpy as np
import pytest

from resight.vision.reid.layout import Layout, closes_on_card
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


def logo_card():
    return cv2.circle(np.full((360, 640, 3), 20, np.uint8), (320, 180), 60, (250, 40, 90), -1)


def test_a_logo_without_lettering_is_a_card_where_it_opens_or_closes_a_video():
    assert layout(logo_card(), is_bumper=True).is_card
    assert not layout(logo_card()).is_card


def test_an_end_card_is_frozen_though_its_first_frame_is_coded_coarsely():
    card = overlays.in_news_frame(clips.photo("coffee"))
    coarse = cv2.imdecode(cv2.imencode(".jpg", card, [cv2.IMWRITE_JPEG_QUALITY, 30])[1], cv2.IMREAD_COLOR)
    assert not layout(coarse, card).is_frozen
    assert layout(coarse, card, is_bumper=True).is_card


def test_a_shot_closes_on_a_card_only_if_a_plain_one_replaces_its_picture():
    footage, photo, card = (
        cv2.cvtColor(each, cv2.COLOR_RGB2GRAY)
        for each in (clips.photo("chelsea", SIZE), clips.photo("coffee", SIZE), logo_card())
    )
    assert closes_on_card(footage, card, card)
    assert not closes_on_card(footage, photo, photo)
    assert not closes_on_card(np.roll(card, 150, axis=1), card, card)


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
