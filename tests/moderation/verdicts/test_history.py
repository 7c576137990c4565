"""What the audit says of a video. Videos are text files that name their objects."""

import pytest

from tests.servers import on_both_catalogs


@pytest.fixture
def vision(fake_vision):
    return fake_vision


def changes(team, video_id):
    return [
        (record.actor, record.details["now"], record.details.get("cause") or record.details["note"])
        for record in team.library.history(video_id)
        if record.act.startswith("verdict.")
    ]


@on_both_catalogs
def test_every_change_of_action_is_recorded_with_its_cause_and_outlives_the_video(team):
    team.upload(video="mug")
    team.add_object(team.bank("review", "fakes", trial=True), "video", name="Mug")
    for change in {"trial": False}, {"action": "block"}:
        team.banks.update("fakes", **change)
        team.banks.settle()
    team.change("disable", "fakes")
    team.change("enable", "fakes")
    team.verdicts.decide("video", "allow", "Licensed", actor="bo")
    team.upload(video="lamp cut")
    team.library.delete("video")
    assert changes(team, "video") == [
        ("resight", "allow", "no bank matched"),
        ("resight", "review", "the trial of the bank fakes ended"),
        ("resight", "block", "the bank fakes now calls for a block"),
        ("resight", "allow", "Mug in the bank fakes was disabled or removed"),
        ("resight", "block", "it matched Mug in the bank fakes"),
        ("bo", "allow", "Licensed"),
        ("resight", "none", "it was replaced by other bytes"),
        ("resight", "review", "it was not fully examined: the file ends early"),
        ("resight", "none", "it was deleted"),
    ]


def test_evidence_that_overrides_a_decision_is_recorded_apart_from_it(team):
    team.upload(video="mug")
    team.add_object(team.bank("block", trial=True), "video", name="Mug")
    team.banks.update("block", trial=False)  # its job has not reached the verdict yet
    team.verdicts.decide("video", "allow", "Looks fine", actor="bo")
    assert changes(team, "video")[-2:] == [
        ("bo", "allow", "Looks fine"),
        ("resight", "block", "it matched Mug in the bank block"),
    ]


@on_both_catalogs
def test_the_filter_finds_both_videos_of_a_dismissal_and_entries_by_name(team):
    team.upload(one="mug", other="mug")
    team.library.dismiss("one", "other")
    team.add_object(team.bank("review", "other"), "one", name="Mug", external_id="K-1")
    team.change("remove", "other")

    def acts(**which):
        return [record.act for record in team.library.audit.records(actor="ann", **which)]

    assert acts(subject="Mug") == acts(subject="K-1") == ["entry.add", "entry.remove"]
    assert acts(video_id="one") == acts(video_id="other") == ["matches.dismiss"]
    assert acts(subject="other") == ["matches.dismiss", "bank.create"]
