"""The life of a verdict. Videos are text files that name their objects, and entries are those objects."""

import pytest

from resight import Settings
from resight.errors import NameTakenError, RequestError, UnknownBankError
from resight.moderation.banks import jobs
from resight.moderation.screening import Screening
from resight.moderation.signals import objects
from resight.moderation.texts import Label
from resight.storage.catalog import outbox
from resight.v1.moderation_pb2 import (
    ACTION_ALLOW,
    ACTION_BLOCK,
    ACTION_REVIEW,
    ENTRY_STATE_ENABLED,
    KIND_OBJECT,
    Verdict,
)
from tests.servers import on_both_catalogs


@pytest.fixture
def vision(fake_vision):
    return fake_vision


@pytest.fixture
def settings(settings, monkeypatch):
    monkeypatch.setattr(objects, "CANDIDATE_ENTRIES", 2)
    monkeypatch.setattr(objects, "CANDIDATE_OBJECTS", 2)
    small = {"flood": {"videos": 3}, "lease_s": 0.5}
    return Settings(data=settings.data, catalog=settings.catalog, moderation=small)


def recommended(team, video_id):
    return sorted({match.other_video_id for match in team.library.matches(video_id).objects})


def test_only_a_moderator_allows_what_was_not_fully_examined(team):
    team.upload(fine="mug", short="mug cut", bad="broken")
    assert team.actions() == {"fine": "allow", "short": "review", "bad": "review"}
    assert team.verdicts.get("bad").error == "not a video"
    assert sorted(team.queue()) == ["bad", "short"]

    cleared = team.verdicts.decide("short", "allow", actor="bo")
    assert (cleared.action, cleared.open, team.queue()) == (ACTION_ALLOW, False, ["bad"])
    team.upload(short="mug cut", bad="vase")  # the same bytes are tried again, and other bytes succeed
    assert (team.queue(), team.actions()["bad"], team.actions()["short"]) == ([], "allow", "allow")


@on_both_catalogs
def test_an_entry_judges_earlier_and_later_uploads_until_it_is_disabled(team):
    team.upload(first="mug", both="mug vase", other="vase")
    entry_id = team.add_object(team.bank("block"), "first", reason="=counterfeit", external_id="T-1")
    team.upload(later="mug")
    assert team.actions() == {"first": "block", "both": "block", "later": "block", "other": "allow"}
    [found] = team.verdicts.get("later").evidence
    assert (found.bank, found.entry_id, found.kind) == ("block", entry_id, KIND_OBJECT)
    assert (found.reason, found.external_id, found.boxes[0].w) == ("=counterfeit", "T-1", 0.5)
    assert recommended(team, "other") == []

    team.change("disable", "block")
    team.upload(meanwhile="mug")
    assert set(team.actions().values()) == {"allow"}
    assert recommended(team, "other") == ["both"]

    team.change("enable", "block", *team.banks.find("block", "T-1"))
    assert team.banks.matched_videos(entry_id) == ["both", "first", "later", "meanwhile"]


def test_an_entry_outlives_its_video_and_leaves_nothing_once_removed(team, settings):
    team.upload(first="mug")
    team.add_object(team.bank("block"), "first")
    team.library.delete("first")
    team.upload(later="mug")
    assert team.actions() == {"later": "block"}

    team.banks.remove("block")
    team.banks.settle()
    assert (team.actions(), team.banks.listed()) == ({"later": "allow"}, [])
    assert not [path for path in (settings.data / "blobs/v1/entries").rglob("*") if path.is_file()]


@pytest.mark.parametrize("label", ["person", "dog"])
def test_a_resemblance_alone_never_blocks(team, label):
    team.upload(first=label)
    team.add_object(team.bank("block"), "first")
    assert (team.actions(), team.queue()) == ({"first": "review"}, ["first"])


def test_a_trial_bank_records_what_it_would_do(team):
    team.upload(first="mug", second="mug")
    team.add_object(team.bank("block", trial=True), "first")
    verdict = team.verdicts.get("second")
    assert (verdict.action, verdict.trial_action, verdict.evidence[0].trial) == (
        ACTION_ALLOW,
        ACTION_BLOCK,
        True,
    )
    assert recommended(team, "first") == ["second"]

    team.banks.update("block", trial=False)
    team.banks.settle()
    assert team.actions() == {"first": "block", "second": "block"}


def test_no_number_of_entries_or_matches_hides_another(team):
    team.upload(**{f"early{number}": "mug" for number in range(9)})
    for number in range(6):
        team.add_object(team.bank("review", f"bank {number}"), "early0", confirmed=True)
    team.upload(late="mug")
    assert {len(verdict.evidence) for verdict in team.verdicts.every()} == {6}


@on_both_catalogs
def test_a_flood_is_one_case_and_loses_no_match(team):
    team.upload(**{f"old{number}": "mug" for number in range(4)})
    entry_id = team.add_object(team.bank("block"), "old0")
    for number in range(6):
        team.upload(**{f"new{number}": "mug"})
    team.banks.settle()
    assert [name for name, action in team.actions().items() if action != "block"] == ["new3", "new4", "new5"]
    assert ([entry.matches for entry in team.banks.held()], team.queue()) == ([10], [])
    assert recommended(team, "old0") == []

    team.change("confirm", "block", entry_id)
    team.upload(last="mug")
    assert set(team.actions().values()) == {"block"}
    assert team.banks.entry(entry_id).state == ENTRY_STATE_ENABLED


def test_a_flood_of_reviews_leaves_the_queue_for_its_entry(team):
    team.upload(old="mug")
    team.add_object(team.bank("review"), "old")
    team.upload(**{f"new{number}": "mug" for number in range(5)})
    assert (team.queue(), team.verdicts.held_entries(), set(team.actions().values())) == ([], 1, {"review"})


@pytest.mark.parametrize("step", ["before its check", "after its check"])
def test_an_upload_in_flight_is_not_missed(team, monkeypatch, step):
    team.upload(source="mug")
    bank, check = team.bank("block"), Screening.check

    def check_while_adding(screening, video):
        early = check(screening, video)
        team.add_object(bank, "source")
        assert (team.actions()["flying"], recommended(team, "source")) == ("unspecified", [])
        return early if step == "after its check" else check(screening, video)

    monkeypatch.setattr(Screening, "check", check_while_adding)
    team.upload(flying="mug")
    assert team.actions()["flying"] == "block"


def test_looking_back_is_taken_up_where_a_dead_process_left_it(team, monkeypatch):
    team.upload(**{f"old{number}": "mug" for number in range(5)})
    recorded, record = [], Screening.record

    def record_two_then_die(screening, video_id, *rest):
        if len(recorded) == 2:
            raise KeyboardInterrupt
        recorded.append(video_id)
        record(screening, video_id, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Screening, "record", record_two_then_die)
        patch.setattr(jobs, "give_back", lambda *_: None)
        team.add_object(team.bank("block"), "old0")
    [entry] = team.banks.entries("block")
    assert (entry.matches, entry.HasField("progress")) == (2, True)

    shares = []
    team.banks.settle(progress=shares.append)
    assert set(team.actions().values()) == {"block"}
    assert (shares[-1], team.banks.unsettled()) == (1, 0)


def test_every_change_is_published_once_and_in_order(team):
    catalog = team.library._stores.catalog
    catalog._keep_outbox()
    team.upload(video="mug")
    team.add_object(team.bank("block"), "video")
    team.banks.update("block", "block")
    team.banks.settle()
    team.verdicts.decide("video", "allow", actor="bo")
    team.upload(video="lamp cut")
    team.library.delete("video")

    events = [
        Verdict.FromString(each.event) for each in outbox.lease(catalog, 99, 1) if each.topic == "verdicts"
    ]
    told = ["retracted" if event.retracted else event.action for event in events]
    assert told == [ACTION_ALLOW, ACTION_BLOCK, ACTION_ALLOW, "retracted", ACTION_REVIEW, "retracted"]


def test_the_queue_is_paged_oldest_first(team):
    for name in "cab":
        team.upload(**{name: "broken"})
    first, token = team.verdicts.page("open", size=2)
    team.verdicts.decide("c", "block", actor="bo")
    rest, end = team.verdicts.page("open", token, size=2)
    assert ([verdict.video_id for verdict in first + rest], end) == (["c", "a", "b"], "")
    assert [verdict.video_id for verdict in team.verdicts.page("decided")[0]] == ["c"]
    assert team.verdicts.backlog()[0] == 2


def test_requests_that_make_no_sense_name_their_cause(team):
    team.upload(video="mug")
    team.bank("allow", "caf\u00e9")
    with pytest.raises(NameTakenError):
        team.bank("block", " cafe\u0301 ")
    with pytest.raises(RequestError, match="only videos"):
        team.add_object("caf\u00e9", "video")
    with pytest.raises(RequestError, match="make a new bank"):
        team.banks.update("caf\u00e9", "block")
    with pytest.raises(UnknownBankError, match="no bank has the name nope"):
        team.banks.add.video("nope", "video", Label())
