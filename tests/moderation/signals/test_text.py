"""Text entries, with the real decoder and the real reading networks."""

from itertools import product

import cv2
import numpy as np
import pytest
import zxingcpp

from resight.models.text_reader import TextNetworks
from resight.moderation.texts import Label
from resight.storage.catalog.derived_schema import derived_data
from resight.vision.text.lines import find_lines
from tests import reuploads
from tests.clips import pan, still
from tests.moderation.signals.test_footage import either_order, encoded, in_order
from tests.scenes import FPS


@pytest.fixture
def vision(monkeypatch):
    reuploads.without_networks(monkeypatch)


@pytest.fixture
def reads(monkeypatch):
    """List each text that the recogniser reads."""
    texts, read = [], TextNetworks.read

    def noting(networks, line):
        texts.append((result := read(networks, line))[0])
        return result

    monkeypatch.setattr(TextNetworks, "read", noting)
    return texts


def captioned(pictures, text):
    pictures = [each.copy() for each in pictures]
    for picture in pictures:
        picture[136:168] = 20
        cv2.putText(picture, text, (30, 158), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255), 1, cv2.LINE_AA)
    return pictures


def with_code(pictures, text):
    code = np.asarray(zxingcpp.create_barcode(text, zxingcpp.BarcodeFormat.QRCode).to_image(scale=3))
    pictures = [each.copy() for each in pictures]
    for picture in pictures:
        picture[10 : 10 + len(code), 10 : 10 + len(code)] = code[..., None]
    return pictures


def plain(seconds=0.5):
    return still("rocket", seconds, fps=FPS)


def bank_text(team, text, bank="block"):
    [addition] = team.library.bank_texts(bank, [text], Label())
    return addition


@either_order
def test_a_domain_is_blocked_in_a_caption_or_a_brief_code_and_its_near_misses_are_not(team, bank_first):
    clips = {
        "caption": plain() + captioned(plain(1), "Go to EXAMP1E.COM") + plain(),
        "code": plain() + with_code(plain(0.25), "https://shop.example.com/a") + plain(),
        "mirrored": [cv2.flip(each, 1) for each in captioned(plain(), "See example.com now")],
        "longer": captioned(plain(), "myexample.com"),
        "other_code": with_code(plain(), "https://example.com.evil.org"),
    }
    in_order(
        bank_first,
        lambda: bank_text(team, "example.com", team.bank("block")),
        lambda: team.upload(**{name: encoded(clip) for name, clip in clips.items()}),
    )

    assert {name for name, action in team.actions().items() if action != "allow"} == {
        "caption",
        "code",
        "mirrored",
    }
    [caption], [code] = (team.verdicts.get(name).evidence for name in ("caption", "code"))
    assert not caption.inconclusive
    [reading], [segment] = caption.readings, caption.segments
    assert reading.text == "Go to EXAMP1E.COM"
    assert (segment.start_s, segment.end_s) == pytest.approx((0.5, 1.5), abs=0.3)
    assert (reading.box.x, reading.box.y, reading.box.h) == pytest.approx((0.08, 0.78, 0.12), abs=0.06)
    assert (code.readings[0].text, code.readings[0].in_qr_code) == ("https://shop.example.com/a", True)


def test_a_caption_is_read_once_when_first_needed_and_forgotten_with_its_video(team, reads, stores):
    moving = pan("coffee", 4, fps=FPS, speed=0.4)
    team.upload(
        clip=encoded(captioned(moving[:24], "Call 555 0138") + captioned(moving[24:], "Call 555 0133"))
    )
    assert reads == []

    assert bank_text(team, "555 0138", team.bank("block")).entry.matches == 1
    assert reads.count("Call 555 0138") == 1
    assert len(team.verdicts.get("clip").evidence[0].segments) == 1
    reads.clear()
    assert bank_text(team, "555-0133").entry.matches == 1
    assert reads == []

    team.library.delete("clip")
    with stores.catalog.reading() as connection:
        assert connection.execute(derived_data.select()).all() == []


def test_a_caption_is_not_read_in_every_keyframe_while_busy_footage_moves_behind_it(team, reads):
    clip = [each.copy() for each in pan("astronaut", 4, fps=FPS, speed=0.5)]
    for picture, (shade, thickness) in product(clip, ((0, 4), (255, 2))):
        cv2.putText(picture, "FREE CASH", (60, 100), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (shade,) * 3, thickness)
    bank_text(team, "free cash", team.bank("block"))
    team.upload(clip=encoded(clip))
    assert team.actions() == {"clip": "block"}
    # Of 16 keyframes: a few at first, one a second, and those where the background seems to add a letter.
    assert sum("CASH" in text for text in reads) <= 13


def test_a_frame_around_the_picture_hides_no_line_inside_it():
    likelihoods = np.ones((100, 200), np.float32)
    likelihoods[3:-3, 3:-3] = 0
    likelihoods[45:55, 50:150] = 1
    [corners] = find_lines(likelihoods)
    assert corners.mean(axis=0) == pytest.approx([100, 50])


def test_allowed_footage_excuses_its_own_text_and_none_that_is_laid_over_it(team):
    footage = pan("astronaut", 2, fps=FPS, speed=0.2)
    licensed = captioned(footage, "Free cash")
    team.add(team.bank("allow"), encoded(licensed))
    team.library.bank_texts(team.bank("block"), ["free cash", "example.com"])
    team.upload(licensed=encoded(licensed), abused=encoded(with_code(licensed, "example.com")))
    assert team.actions() == {"licensed": "allow", "abused": "block"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ?!? ", "at least 3 letters"),
        ("ok", "at least 3"),
        ("a" * 201, "at most 200"),
        ("деньги", "cannot read"),
    ],
)
def test_a_text_that_could_not_be_found_fairly_is_refused(team, text, cause):
    assert cause in bank_text(team, text, team.bank("block")).error
