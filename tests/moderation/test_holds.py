"""What a hold keeps. Videos are text files that name their objects."""

import pytest

from resight.errors import RequestError, UnknownVideoError, VideoError
from resight.v1.moderation_pb2 import ACTION_BLOCK
from tests.servers import on_both_catalogs


@pytest.fixture
def vision(fake_vision):
    return fake_vision


def test_a_hold_keeps_what_a_deletion_erases(team, settings):
    team.upload(held="mug", gone="mug")
    team.holds.place("held", "court order")
    team.add_object(team.bank("block"), "held")
    for video_id in "held", "gone":
        team.library.delete(video_id)
        with pytest.raises(UnknownVideoError):
            team.verdicts.get(video_id)
    assert team.banks.entries("block")[0].matches == 0
    [hold] = team.holds.every()
    assert (hold.verdict.evidence[0].bank, team.holds.frame(hold.hold_id, 0)) == ("block", b"mug")

    team.holds.release("held")
    assert not [path for path in (settings.data / "blobs/v1/holds").rglob("*") if path.is_file()]


@on_both_catalogs
def test_a_hold_covers_only_the_footage_that_it_was_placed_on(team):
    team.upload(video="mug")
    team.holds.place("video")
    team.upload(video="vase")
    team.add_object(team.bank("block"), "video")
    [old] = team.holds.of_video("video")
    assert (old.superseded, list(old.verdict.evidence)) == (True, [])

    assert not team.holds.place("video").superseded
    team.library.delete("video")
    assert [team.holds.frame(hold.hold_id, 0) for hold in team.holds.of_video("video")] == [b"mug", b"vase"]
    team.upload(video="mug")
    assert [hold.superseded for hold in team.holds.of_video("video")] == [False, True]


def test_a_hold_on_a_failed_video_is_not_taken_to_cover_what_a_retry_finds(team, vision):
    def fail(_shots):
        raise VideoError("out of luck")

    vision.while_tracking = fail
    team.upload(video="mug")
    assert not team.holds.place("video").superseded
    vision.while_tracking = lambda _shots: None
    team.upload(video="mug")
    team.holds.place("video")
    empty, whole = team.holds.of_video("video")
    assert (empty.superseded, whole.superseded, team.holds.frame(whole.hold_id, 0)) == (True, False, b"mug")


def test_removing_an_entry_takes_nothing_from_a_hold(team):
    team.upload(video="mug vase", vase="vase")
    team.add_object(team.bank("block"), "video")
    placed = team.holds.place("video")
    team.change("remove", "block")
    assert (team.actions()["video"], team.holds.get(placed.hold_id)) == ("allow", placed)

    team.add_object(team.bank("review"), "vase")
    kept = team.holds.get(placed.hold_id).verdict
    assert (kept.action, [each.bank for each in kept.evidence]) == (ACTION_BLOCK, ["block", "review"])


@on_both_catalogs
def test_each_case_has_its_own_hold_and_releases_only_that(team):
    team.upload(video="mug")
    first, second, again = (team.holds.place("video", note) for note in ("Case 1", "Case 2", "Case 2"))
    assert (second.note, again) == ("Case 2", second)
    page, token = team.holds.page(size=1)
    assert sorted(hold.note for hold in [*page, *team.holds.page(token)[0]]) == ["Case 1", "Case 2"]

    with pytest.raises(RequestError, match="has 2 holds"):
        team.holds.release("video")
    team.holds.release("video", hold_id=first.hold_id)
    assert (team.holds.of_video("video"), team.holds.frame(second.hold_id, 0)) == ([second], b"mug")
