"""Pictures, and files with several renditions, as uploads and as entries."""

from pathlib import Path

import pytest

from resight.moderation.texts import Label
from resight.v1.moderation_pb2 import KIND_COPY, KIND_SIGHTING
from resight.v1.video_pb2 import STATUS_DONE
from resight.videos import results
from tests import reuploads
from tests.clips import encoded, join_tracks, photo, trim_by_edit_list, write_video
from tests.reuploads import content
from tests.scenes import FPS, cut, scene


@pytest.fixture
def vision(monkeypatch):
    reuploads.without_networks(monkeypatch)


def with_tracks(*names, cover=None):
    for name in names:
        Path(f"{name}.mp4").write_bytes(content(name))
    return join_tracks(Path("joined.mp4"), *(f"{name}.mp4" for name in names), cover=cover).read_bytes()


def test_a_banked_video_is_found_in_any_track(team):
    team.add(team.bank("block"), content("original"))
    team.upload(
        first=with_tracks("original", "other"),
        second=with_tracks("other", "original"),
        plain=content("other"),
    )
    assert team.actions() == {"first": "block", "second": "block", "plain": "allow"}
    video = team.library.show("second")
    assert [each.name for each in video.renditions] == ["video track 1", "video track 2"]
    assert video.duration_s == team.library.show("plain").duration_s
    [found] = team.verdicts.get("second").evidence
    assert found.segments[0].start_s >= video.duration_s


def test_photos_and_cover_art_get_verdicts(team):
    team.add(team.bank("block"), encoded(photo("astronaut"), "PNG"))
    Path("posts").mkdir()
    Path("posts/banked.webp").write_bytes(encoded(photo("astronaut"), "WEBP"))
    Path("posts/harmless.jpg").write_bytes(encoded(photo("coffee"), "JPEG"))
    Path("posts/cover.mp4").write_bytes(with_tracks("other", cover=photo("astronaut")))
    assert {each.status for each in team.library.ingest(["posts"])} == {STATUS_DONE}
    assert team.actions() == {
        "posts/banked.webp": "block",
        "posts/harmless.jpg": "allow",
        "posts/cover.mp4": "block",
    }


def test_a_photo_that_is_saved_again_is_a_copy(team):
    smaller = encoded(photo("astronaut", (480, 270)), "JPEG", quality=60)
    team.upload(
        first=encoded(photo("astronaut", (640, 360)), "PNG"),
        second=smaller,
        other=encoded(photo("coffee"), "PNG"),
    )
    assert [each.other_video_id for each in team.library.matches("second").copies] == ["first"]


def test_cover_art_does_not_dilute_a_copy(team):
    team.upload(plain=content("original"), covered=with_tracks("original", cover=photo("astronaut")))
    [copy] = team.library.matches("covered").copies
    assert copy.coverage == pytest.approx(1, abs=0.005)


def test_an_animated_picture_is_banked_as_a_video(team):
    bank, frames = team.bank("block"), [photo("astronaut"), photo("coffee")]
    added = [team.add(bank, encoded(*each)) for each in ((frames[0], "WEBP"), (frames[0], "WEBP", frames[1]))]
    assert [team.banks.entry(each).kind for each in added] == [KIND_SIGHTING, KIND_COPY]


@pytest.mark.parametrize("is_stored", [False, True])
def test_what_was_trimmed_from_a_banked_video_is_not_banked(team, is_stored):
    innocent, offending = (cut(scene(seed), 0, 2) for seed in (1, 2))
    trimmed = trim_by_edit_list(
        write_video(Path("long.mp4"), [*innocent, *offending], FPS), 2, 4
    ).read_bytes()
    if is_stored:
        team.upload(trimmed=trimmed)
        team.banks.add.video(team.bank("block"), "trimmed", Label())
    else:
        team.add(team.bank("block"), trimmed)
    clips = {"innocent": innocent, "offending": offending}
    team.upload(**{name: write_video(Path("a.mp4"), clip, FPS).read_bytes() for name, clip in clips.items()})
    assert [team.actions()[name] for name in clips] == ["allow", "block"]


def test_an_analysis_of_the_main_track_alone_is_not_reused(team, monkeypatch):
    team.upload(first=with_tracks("other", "original"))
    stored = results.analysis_of_duplicate

    def without_renditions(*arguments):
        features = stored(*arguments)
        features.media.ClearField("renditions")
        return features

    monkeypatch.setattr(results, "analysis_of_duplicate", without_renditions)
    team.upload(second=Path("first").read_bytes())
    assert len(team.library.show("second").renditions) == 2
