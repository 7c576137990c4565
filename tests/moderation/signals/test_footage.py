"""Videos and pictures in banks, with the real decoder and local features."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import pytest

from resight import Settings
from resight.errors import PictureError, VideoError
from resight.moderation.texts import Label
from resight.v1.moderation_pb2 import KIND_COPY, KIND_SIGHTING
from tests import clips, reuploads, sightings
from tests.reuploads import content
from tests.scenes import FPS, cut, scene

either_order = pytest.mark.parametrize("bank_first", [True, False])


@pytest.fixture
def vision(monkeypatch):
    reuploads.without_networks(monkeypatch)


def in_order(bank_first, fill, upload):
    for step in (fill, upload) if bank_first else (upload, fill):
        step()


def encoded(pictures):
    with TemporaryDirectory() as folder:
        return clips.write_video(Path(folder) / "clip.mp4", pictures, FPS).read_bytes()


def with_thing(pictures):
    thing, pasted = cv2.resize(sightings.THING, (64, 64), interpolation=cv2.INTER_AREA), []
    for picture in pictures:
        pasted.append(picture.copy())
        pasted[-1][8:72, 8:72] = thing
    return pasted


@either_order
def test_copies_of_a_banked_video_are_blocked_and_never_recommended(team, bank_first):
    uploads = {name: content(name) for name in ("mirrored", "branded", "other", "original")}
    in_order(
        bank_first, lambda: team.add(team.bank("block"), content("original")), lambda: team.upload(**uploads)
    )

    assert team.actions() == {"mirrored": "block", "branded": "block", "original": "block", "other": "allow"}
    [found] = team.verdicts.get("mirrored").evidence
    [segment] = found.segments
    times_s = segment.start_s, segment.end_s, segment.other_start_s, segment.other_end_s
    assert (found.kind, found.changes.mirrored, times_s) == (
        KIND_COPY,
        True,
        pytest.approx((0, 3, 1, 4), abs=0.25),
    )
    assert not team.library.matches("other").objects
    assert team.banks.frame(found.entry_id, 2).startswith(b"\xff\xd8")


@either_order
def test_a_viral_clip_is_blocked_past_every_cap_on_copies(team, bank_first):
    """A trailing box gives each file other bytes."""
    uploads = {
        f"copy{number}": content("branded") + b"\0\0\0\x09free%c" % (number // 4) for number in range(20)
    }
    in_order(
        bank_first, lambda: team.add(team.bank("block"), content("original")), lambda: team.upload(**uploads)
    )
    assert list(team.actions().values()) == ["block"] * 20


def test_a_clip_in_many_banks_is_found_in_each_and_survives_a_lost_index(team):
    team.upload(original=content("original"))
    for number in range(10):
        team.banks.add.video(team.bank("review", f"bank {number}"), "original", Label())
    team.library.delete("original")
    team.banks.settle()
    team.library.reindex(from_scratch=True)
    team.upload(mirrored=content("mirrored"))
    assert len(team.verdicts.get("mirrored").evidence) == 10


@either_order
@pytest.mark.parametrize("compare_all", [48, 0])
def test_a_banked_picture_is_sighted(team, bank_first, compare_all):
    many = Settings(moderation={"pictures": {"compare_all": compare_all}}).moderation
    team.library.settings = team.library.settings.model_copy(update={"moderation": many})

    def fill():
        team.add(team.bank("review"), sightings.png(), name="thing")
        team.add("review", sightings.png(clips.photo("rocket")))

    in_order(bank_first, fill, lambda: team.upload(shows=sightings.video(True), plain=sightings.video(False)))
    assert team.actions() == {"shows": "review", "plain": "allow"}
    [found] = team.verdicts.get("shows").evidence
    assert (found.kind, found.entry_name) == (KIND_SIGHTING, "thing")
    assert (found.segments[0].start_s, found.segments[0].end_s) == pytest.approx((1, 2), abs=0.1)
    assert [getattr(found.boxes[0], side) for side in "xywh"] == pytest.approx(sightings.BOX, abs=0.02)


@cache
def excused_clips():
    """A banned film, whose first half is a licensed trailer, and an advert that shows a banned thing."""
    film, advert = scene(1, 6), with_thing(scene(5, 3))
    entries = {"film": film, "trailer": cut(film, 0, 3), "advert": advert}
    uploads = {
        "trailer": cut(film, 0.5, 3),
        "film": cut(film, 0.5, 6),
        "trailer_with_thing": with_thing(cut(film, 0, 3)),
        "advert": cut(advert, 0.5, 3),
        "advert_then_thing": advert + with_thing(scene(2, 3)),
    }
    return [{name: encoded(clip) for name, clip in group.items()} for group in (entries, uploads)]


@either_order
def test_an_allow_bank_excuses_its_footage_and_nothing_else(team, bank_first):
    entries, uploads = excused_clips()

    def fill():
        team.add(team.bank("block"), entries["film"])
        team.add(team.bank("allow"), entries["trailer"])
        team.add("allow", entries["advert"])
        team.add(team.bank("review"), sightings.png())

    in_order(bank_first, fill, lambda: team.upload(**uploads))
    assert team.actions() == {
        "trailer": "allow",
        "film": "block",
        "trailer_with_thing": "review",
        "advert": "allow",
        "advert_then_thing": "review",
    }
    assert [each.bank for each in team.verdicts.get("advert").evidence if each.excused] == ["review"]

    team.change("remove", "allow")
    assert (team.actions()["trailer"], team.actions()["advert"]) == ("block", "review")


def test_an_allowed_video_excuses_what_was_banned_while_it_was_disabled(team):
    entries, uploads = excused_clips()
    team.upload(trailer=uploads["trailer"])
    team.add(team.bank("allow"), entries["trailer"])
    team.banks.change("disable", "allow")
    team.banks.settle([team.add(team.bank("block"), entries["film"], settle=False)])
    assert team.actions() == {"trailer": "block"}
    team.change("enable", "allow")
    assert team.actions() == {"trailer": "allow"}


def test_a_file_is_one_entry_however_often_it_is_added_and_a_bad_one_is_none(team, settings):
    bank = team.bank("block")
    with pytest.raises(VideoError):
        team.add(bank, b"no video at all")
    with pytest.raises(PictureError, match="blank"):
        team.add(bank, sightings.png(sightings.THING * 0))
    assert not [path for path in (settings.data / "blobs").rglob("*") if path.is_file()]

    first = team.add(bank, content("other"))
    team.banks.change("remove", bank)
    assert team.add(bank, content("other")) == team.add(bank, content("other"), reason="spam") == first
    assert [(entry.entry_id, entry.reason) for entry in team.banks.entries(bank)] == [(first, "spam")]
