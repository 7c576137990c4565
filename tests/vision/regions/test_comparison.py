import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from resight.vision.regions.comparison import agrees_throughout, warp_onto_reference
from tests.pictures import photo


def lettered(picture, text, y, size=34, fill=255, outline=2):
    image = Image.fromarray(picture)
    ImageDraw.Draw(image).multiline_text(
        (image.width / 2, y),
        text,
        fill,
        ImageFont.load_default(size),
        "mm",
        8,
        "center",
        stroke_width=outline,
        stroke_fill=0,
    )
    return np.array(image)


def scene(name):
    return cv2.cvtColor(photo(name), cv2.COLOR_BGR2GRAY)


def meme(name, text="WHEN THE BUILD IS GREEN"):
    return lettered(scene(name), text, 40)


def card(line):
    return lettered(
        np.full((140, 360), 255, np.uint8), f"Claim your prize\n{line}\nwhile it lasts", 70, 28, 0, 0
    )


def code(text):
    return cv2.resize(
        cv2.QRCodeEncoder.create().encode(text), None, fx=8, fy=8, interpolation=cv2.INTER_NEAREST
    )


def agrees(reference, shown, scale=0.8, left=30):
    """Whether it agrees once it is shrunk into other footage, compressed, and located a pixel or so amiss."""
    placed = np.array([[scale, 0, left], [0, scale, 20]])
    small = cv2.resize(shown, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    shift = np.array([[1.0, 0, left], [0, 1, 20]])
    frame = cv2.warpAffine(small, shift, (576, 320), scene("rocket"), borderMode=cv2.BORDER_TRANSPARENT)
    frame = cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 55])[1], cv2.IMREAD_GRAYSCALE)
    found = (placed + np.array([[0.003, 0.002, 0.8], [0, -0.003, -0.6]])) / [[576], [320]]
    return agrees_throughout(*warp_onto_reference(reference, frame, found))


def with_sticker(picture):
    middle, radius = (picture.shape[1] // 2, picture.shape[0] // 2), min(picture.shape) // 4
    return cv2.circle(cv2.circle(picture.copy(), middle, radius, 180, -1), middle, radius // 2, 40, 3)


def blurred_in_part(picture):
    edited, part = picture.copy(), np.s_[40:120, 60:170]
    edited[part] = cv2.GaussianBlur(picture, (0, 0), 5)[part]
    return edited


PICTURES = {"meme": meme("coffee"), "card": card("ring 555 0142"), "code": code("https://prize.example/a")}
EDITS = {
    "nothing": lambda picture: picture,
    "tint": lambda picture: (40 + 170 * (picture / 255) ** 1.5).astype(np.uint8),
    "uneven light": lambda picture: (picture * np.linspace(0.6, 1, picture.shape[1])).astype(np.uint8),
    "negative": lambda picture: 255 - picture,
    "sticker": with_sticker,
    "blur": blurred_in_part,
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("name", PICTURES)
def test_an_edited_copy_agrees(name, edit):
    assert agrees(PICTURES[name], EDITS[edit](PICTURES[name]))


@pytest.mark.parametrize("name", PICTURES)
def test_a_copy_agrees_while_most_of_it_is_in_the_frame(name):
    picture = PICTURES[name]
    assert agrees(picture, picture, left=-picture.shape[1] // 4)
    assert not agrees(picture, picture, left=-picture.shape[1] * 2 // 3)


def test_a_copy_with_a_caption_added_agrees():
    assert agrees(scene("astronaut"), meme("astronaut"))


@pytest.mark.parametrize("edit", ["nothing", "tint", "uneven light"])
@pytest.mark.parametrize(
    ("name", "other"),
    [
        pytest.param("code", code("https://prize.example/b"), id="another code"),
        pytest.param("card", card("ring 555 0172"), id="another digit"),
        pytest.param("card", card("mail 555 0142"), id="another word"),
        pytest.param("card", card(""), id="a line less"),
        pytest.param("meme", meme("coffee", "WHEN THE KETTLE IS COLD"), id="another caption"),
        pytest.param("meme", meme("chelsea"), id="another scene"),
    ],
)
def test_a_picture_that_shares_only_a_part_does_not_agree(name, other, edit):
    assert not agrees(PICTURES[name], EDITS[edit](other))


def test_a_scene_where_the_reference_is_bare_does_not_agree():
    dark = lettered(np.zeros((320, 576), np.uint8), "WHEN THE BUILD IS GREEN", 40)
    assert not agrees(dark, meme("astronaut"))


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (16, 16), (900, 700)])
def test_a_picture_of_any_size_agrees_with_itself(shape):
    for picture in np.zeros(shape, np.uint8), cv2.resize(scene("coffee"), shape[::-1]):
        assert agrees_throughout(picture, picture)


def test_many_small_changes_add_up():
    def page(seed):
        numbers = np.random.default_rng(seed).integers(100, 1000, (9, 5))
        lines = "\n\n".join("   #   ".join(map(str, row)) for row in numbers)
        return lettered(np.full((480, 480), 255, np.uint8), lines, 240, 18, 0, 0)

    assert not agrees_throughout(page(1), page(2))


@pytest.mark.parametrize("number", ["80", "30"])
def test_broad_digits_are_told_apart(number):
    def sign(text):
        ring = cv2.circle(np.full((400, 400), 255, np.uint8), (200, 200), 170, 80, 40)
        return lettered(ring, text, 200, 190, 0, 6)

    assert not agrees_throughout(sign("88"), sign(number))


def test_a_photograph_without_the_lettering_of_the_reference_does_not_agree():
    banner = scene("coffee")
    banner[250:] = 50
    assert not agrees(lettered(banner, "CHEAP WATCHES HERE", 285, outline=1), scene("coffee"))


def captioned(words):
    """A photograph under a white bar with thin lettering."""
    picture = np.pad(cv2.resize(scene("astronaut"), (360, 230)), [(60, 0), (0, 0)], constant_values=255)
    return lettered(picture, words, 30, 20, 0, 0)


@pytest.mark.parametrize("scale", [0.4, 0.6, 0.9])
@pytest.mark.parametrize("words", ["you had one job\nonly one", "happy birthday to my dear\nold grandmother"])
def test_other_words_of_any_length_do_not_agree_in_a_small_copy(words, scale):
    banked = captioned("they do not belong here\nsend them all away")
    assert agrees(banked, banked, scale)
    assert not agrees(banked, captioned(words), scale)


def test_a_tiny_picture_without_the_caption_does_not_agree():
    banked = captioned("they do not belong here\nsend them all away")
    assert agrees(banked, banked, 0.1)
    assert not agrees(banked, captioned(""), 0.1)
