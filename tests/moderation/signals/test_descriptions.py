from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from resight.errors import RequestError
from resight.models import siglip
from resight.moderation.texts import Label
from resight.search.frame_vectors import FrameVectors
from resight.v1.moderation_pb2 import ACTION_REVIEW, KIND_DESCRIPTION
from tests import clips, sightings
from tests.scenes_in_words import ASTRONAUT, CAT, COFFEE, ROCKET, clip


@pytest.fixture
def vision(monkeypatch):
    sightings.without_networks(monkeypatch)


def test_a_description_finds_one_second_in_earlier_and_later_uploads_and_never_blocks(team):
    team.upload(earlier=clip((COFFEE, 2), (CAT, 1), (ROCKET, 2)), plain=clip(ROCKET))
    [added] = team.library.bank_words(team.bank("block"), " a  cat ", Label("No pets"))
    team.upload(later=clip(CAT), other=clip(ASTRONAUT))

    assert team.actions() == {"earlier": "review", "later": "review", "plain": "allow", "other": "allow"}
    assert (added.entry.name, added.entry.kind, added.entry.matches) == ("a cat", KIND_DESCRIPTION, 1)
    [found] = team.verdicts.get("earlier").evidence
    [segment] = found.segments
    assert (found.action, found.reason) == (ACTION_REVIEW, "No pets")
    assert (segment.start_s, segment.end_s) == pytest.approx((2, 3), abs=0.1)
    assert segment.start_s <= found.keyframe_s < segment.end_s
    assert 0.5 < found.score < 1

    assert team.library.bank_words("block", "A Cat")[0].entry.entry_id == added.entry.entry_id
    team.change("disable", "block")
    assert set(team.actions().values()) == {"allow"}


def test_an_allow_bank_exempts_its_footage_and_holds_no_description(team):
    team.add(team.bank("allow"), clip((CAT, 2)))
    team.library.bank_words(team.bank("review"), "a cat")
    team.upload(licensed=clip((CAT, 2)))
    assert team.actions() == {"licensed": "allow"}
    assert [each.excused for each in team.verdicts.get("licensed").evidence if each.bank == "review"] == [
        True
    ]
    assert "allow bank" in team.library.bank_words("allow", "a cat")[0].error


@pytest.mark.parametrize("words", ["", " \n", "?!…", "🔫", "a\0b", "a cat " * 70, "a" * 2000])
def test_words_that_the_network_cannot_read_are_refused(team, words):
    with pytest.raises(RequestError, match="description"):
        team.banks.add.description(team.bank("review"), words, Label())
    assert not team.banks.entries("review")


def test_the_network_is_left_alone_until_words_are_used(team, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(siglip, "load", None)
        patch.setattr(siglip, "_loaders", None)
        team.upload(first=clip(CAT))
    vectors = FrameVectors(team.library.settings, team.library._stores)
    assert not vectors.is_in_use()

    Path("first").unlink()
    assert team.library.search_words("a cat").hits[0].video_id == "first"
    team.upload(second=clip(ROCKET))
    assert vectors.index.missing_videos() == []


@pytest.mark.parametrize(("title", "words"), [("Hot dog recipe", "a dog"), ("Fire your boss", "fire")])
def test_a_title_card_does_not_show_what_it_names(team, title, words):
    card = Image.new("RGB", (640, 360), "navy")
    ImageDraw.Draw(card).text((320, 180), title, font_size=44, anchor="mm")
    team.upload(card=clips.encoded(np.asarray(card), "PNG"))
    team.library.bank_words(team.bank("review"), words)
    assert team.actions() == {"card": "allow"}
