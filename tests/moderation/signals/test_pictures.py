"""Pictures in banks, with the real decoder and local features."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from resight import Settings
from resight.errors import PictureError
from resight.moderation.signals.pictures import PictureIndex
from resight.vision.local_features.chunks import FeatureChunk
from resight.vision.local_features.described_frames import DescribedFrame
from resight.vision.local_features.features import extract
from tests import clips, sightings
from tests.sightings import THING, png
from tests.vision.regions.test_comparison import card, code

either_order = pytest.mark.parametrize("bank_first", [True, False])


@pytest.fixture
def vision(monkeypatch):
    sightings.without_networks(monkeypatch)


@pytest.fixture
def settings(settings):
    """Every picture must win a vote, as the newest of a large bank must."""
    voting = Settings(moderation={"pictures": {"compare_all": 0}}).moderation
    return settings.model_copy(update={"moderation": voting})


def inset(picture):
    frame = clips.photo("coffee", sightings.SIZE).copy()
    frame[30 : 30 + picture.shape[0], 60 : 60 + picture.shape[1]] = np.atleast_3d(picture)
    return frame


def showing(picture):
    return clips.write_video(Path("clip.mp4"), [inset(picture)] * 10).read_bytes()


def bank_and_upload(team, bank_first, banked, **shown):
    def fill():
        bank = team.bank("block")
        for picture in banked:
            team.add(bank, png(picture))

    def upload():
        team.upload(**{name: showing(picture) for name, picture in shown.items()})

    for step in (fill, upload) if bank_first else (upload, fill):
        step()


@either_order
def test_only_the_banked_code_or_card_is_blocked(team, bank_first):
    banked = code("https://prize.example/a"), card("ring 555 0142")
    others = {"other_code": code("https://prize.example/b"), "other_card": card("ring 555 0172")}
    bank_and_upload(team, bank_first, banked, code=banked[0], card=banked[1], **others)

    actions = team.actions()
    assert (actions["code"], actions["card"], actions["other_card"]) == ("block", "block", "review")
    assert actions["other_code"] != "block"
    assert [each.inconclusive for each in team.verdicts.get("other_card").evidence] == [True]
    assert sightings.sure(team.library.search(png(banked[1]))) == ["card"]


@either_order
def test_a_simple_shape_within_a_scene_calls_for_review(team, bank_first):
    cross = np.full((120, 120), 255, np.uint8)
    cross[45:75, 15:105] = cross[15:105, 45:75] = 0
    bank_and_upload(team, bank_first, [cross], cross=cross, other=THING)
    assert team.actions() == {"cross": "review", "other": "allow"}


def test_a_vote_finds_a_picture_that_is_turned_mirrored_or_inverted(team):
    shown = {"turned": np.rot90(THING), "upside_down": THING[::-1, ::-1], "mirrored": THING[:, ::-1]}
    bank_and_upload(team, True, [THING], inverted=255 - THING, **shown)
    assert set(team.actions().values()) == {"block"}


def test_the_index_follows_the_bank_and_no_entry_takes_a_vote_from_another(team, stores):
    index = PictureIndex(stores, team.library.settings)
    chunk = FeatureChunk(
        0,
        1,
        [DescribedFrame(0.5, 0, extract(inset(THING)[..., ::-1], team.library.settings.search.features))],
    )
    bank = team.bank("block")
    cat = team.add(bank, png(clips.photo("chelsea")))
    assert index.current().voted_for(chunk) == set()
    copies = set()
    for number in range(8):
        copies.add(team.add(bank, png(), external_id=str(number)))
        assert index.current().voted_for(chunk) == copies
    assert len(index.current().files) <= 2

    team.change("disable", bank, *copies)
    assert index.current().voted_for(chunk) == set()
    team.change("remove", bank, cat)
    team.change("enable", bank, *copies)
    assert index.current().voted_for(chunk) == copies


def test_a_picture_with_no_points_is_banked_and_one_that_is_blank_in_grey_is_refused(team):
    halves = np.zeros((90, 160, 3), np.uint8)
    halves[:, :80, 0], halves[:, 80:, 1] = 255, 130
    with pytest.raises(PictureError, match="equally bright"):
        team.add(team.bank("block"), png(halves))
    team.upload(before=showing(THING))
    team.add(
        "block", png(cv2.resize(np.array([[0, 255]], np.uint8), (16, 16), interpolation=cv2.INTER_NEAREST))
    )
    team.upload(after=showing(THING))
    assert team.actions() == {"before": "allow", "after": "allow"}
