"""What a moderator's decision does, and what can undo it. Videos are text files that name their objects."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from resight.damage import marks
from resight.damage.index_repair import IndexRepair
from resight.errors import ConflictError, RequestError
from resight.moderation.verdicts import issuing
from resight.moderation.verdicts.evidence import Findings
from resight.moderation.verdicts.service import Verdicts
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK, Evidence
from resight.v1.upload_pb2 import Upload
from resight.videos import revisions
from tests.servers import on_both_catalogs


@pytest.fixture
def vision(fake_vision):
    return fake_vision


@pytest.mark.parametrize("action", ["allow", "block"])
def test_a_decision_means_the_same_whatever_the_verdict(team, action):
    team.upload(fine="lamp", doubtful="vase", banned="mug", failed="broken", partial="lamp cut")
    team.add_object(team.bank("review"), "doubtful")
    team.add_object(team.bank("block"), "banned")
    for video_id in team.actions():
        decided = team.verdicts.decide(video_id, action)
        assert team.verdicts.decide(video_id, action, version=decided.version).decided_by == "ann"
    assert (set(team.actions().values()), team.queue()) == ({action}, [])


@pytest.mark.parametrize("action", [ACTION_ALLOW, ACTION_BLOCK, "review", "confirm", "overturn"])
def test_only_the_words_allow_and_block_decide(team, action):
    team.upload(video="broken")
    with pytest.raises(RequestError, match="allow or block"):
        team.verdicts.decide("video", action)
    assert team.queue() == ["video"]


def test_a_service_with_many_callers_decides_for_none_that_it_is_not_told(team):
    team.upload(video="broken")
    with pytest.raises(RequestError, match="needs an actor"):
        Verdicts(team.library._stores.catalog).decide("video", "allow")


def test_a_block_by_a_bank_is_not_put_down_to_the_moderator_who_had_allowed(team):
    team.upload(video="mug")
    seen = team.verdicts.decide("video", "allow", actor="bo")
    team.add_object(team.bank("block"), "video")
    verdict = team.verdicts.get("video")
    assert (verdict.action, verdict.decided_by, verdict.decision.action) == (ACTION_BLOCK, "", ACTION_ALLOW)
    with pytest.raises(ConflictError, match="has changed since you saw it"):
        team.verdicts.decide("video", "allow", version=seen.version)
    assert team.verdicts.decide("video", "allow", actor="cy").decided_by == "cy"


def test_a_decision_on_a_file_that_never_came_covers_no_other(team):
    catalog = team.library._stores.catalog
    first, second = (Upload(video_id="video", uri=f"file:///{each}", revision=each) for each in (1, 2))
    revisions.fail(catalog, first, "no such file")
    team.verdicts.decide("video", "allow")
    revisions.fail(catalog, first, "no such file")
    assert team.actions() == {"video": "allow"}
    revisions.fail(catalog, second, "no such file")
    assert (team.actions(), team.queue()) == ({"video": "review"}, ["video"])


def test_an_allowed_video_whose_newer_file_cannot_be_read_awaits_another_decision(team):
    team.upload(video="mug")
    revision = team.verdicts.decide("video", "allow").revision + 1
    newer = Upload(video_id="video", uri="file:///newer", revision=revision)
    revisions.fail(team.library._stores.catalog, newer, "no such file")
    verdict = team.verdicts.get("video")
    assert (verdict.open, verdict.decided_by, "no such file" in verdict.error) == (True, "", True)
    assert team.verdicts.decide("video", "allow").action == ACTION_ALLOW


@on_both_catalogs
def test_stronger_evidence_replaces_weaker_and_what_was_allowed_stays_set_aside(team):
    team.upload(source="mug", undecided="vase", licensed="lamp")
    entry_id = team.add_object(team.bank("block"), "source")

    def find(**how):
        for video_id in "undecided", "licensed":
            found = Findings([Evidence(entry_id=entry_id, segments=[{"end_s": 1}], **how)])
            revision = team.verdicts.get(video_id).revision
            issuing.add_findings(team.library._stores.catalog, video_id, revision, found)
        return team.actions()["undecided"], team.actions()["licensed"]

    assert find(score=0.9, inconclusive=True) == ("review", "review")
    team.verdicts.decide("licensed", "allow")
    assert find(score=0.8) == ("block", "allow")
    assert find(score=1, inconclusive=True) == ("block", "allow")


def test_a_decision_stands_until_there_is_new_evidence(team):
    team.upload(video="mug vase", vase="vase")
    team.add_object(team.bank("block"), "video")
    assert team.verdicts.decide("video", "allow", "licensed", actor="bo").action == ACTION_ALLOW

    team.change("disable", "block")
    team.change("enable", "block")
    team.library.reindex(from_scratch=True, rematch=True)
    team.upload(video="mug vase")
    verdict = team.verdicts.get("video")
    assert (verdict.action, verdict.decision.note, verdict.evidence[0].overturned) == (
        ACTION_ALLOW,
        "licensed",
        True,
    )

    team.add_object(team.bank("review"), "vase")
    assert (team.actions()["video"], sorted(team.queue())) == ("review", ["vase", "video"])
    assert team.verdicts.decide("video", "block", actor="bo").action == ACTION_BLOCK

    team.upload(video="mug")
    assert not team.verdicts.get("video").HasField("decision")


@on_both_catalogs
def test_each_file_of_a_video_keeps_its_decision_until_the_video_is_deleted(team):
    for content, action, actor in ("mug", "block", "bo"), ("vase", "allow", "cy"):
        team.upload(video=content)
        team.verdicts.decide("video", action, actor=actor)
    team.upload(video="mug")
    assert (team.actions(), team.verdicts.get("video").decided_by) == ({"video": "block"}, "bo")

    team.library.delete("video")
    team.upload(video="vase")
    assert not team.verdicts.get("video").HasField("decision")


def test_ending_a_trial_withdraws_the_allow_of_a_video_that_came_while_its_entry_was_damaged(team):
    team.upload(source="mug")
    entry_id = team.add_object(team.bank("block", trial=True), "source")
    team.library.delete("source")
    marks.mark_entry(team.library._stores.catalog, entry_id, "its blob")
    team.upload(video="mug")
    assert team.actions() == {"video": "allow"}
    assert team.banks.entry(entry_id).damaged
    assert "entry.damaged" in [record.act for record in team.library.audit.records(subject="source")]

    team.banks.update("block", trial=False)
    team.banks.settle()
    assert (team.actions(), team.queue()) == ({"video": "review"}, ["video"])


def test_an_entry_that_is_mended_during_its_job_allows_no_video_before_it_is_checked(team, monkeypatch):
    team.upload(source="mug")
    entry_id, catalog = team.add_object(team.bank("block"), "source"), team.library._stores.catalog
    marks.mark_entry(catalog, entry_id, "its blob")
    team.upload(video="mug lamp")
    marks.look_back_again(catalog, [entry_id])

    def mend_at_the_end(*_):
        marks.unmark_entry(catalog, entry_id)
        return True

    monkeypatch.setattr(IndexRepair, "stayed_whole", mend_at_the_end)
    team.banks.settle()
    assert [record.details["now"] for record in team.library.history("video")] == ["review", "block"]


def test_a_moderators_block_that_loses_its_grounds_goes_back_to_a_person(team):
    team.upload(video="mug")
    team.add_object(team.bank("review"), "video")
    team.verdicts.decide("video", "block", actor="bo")
    team.change("remove", "review")
    assert (team.actions(), team.queue()) == ({"video": "block"}, ["video"])
    assert team.verdicts.decide("video", "block", actor="bo").action == ACTION_BLOCK
    assert team.queue() == []


@on_both_catalogs
@pytest.mark.parametrize("with_version", [True, False])
def test_two_moderators_at_once_make_one_decision(team, with_version):
    team.upload(video="mug")
    team.add_object(team.bank("review"), "video")
    version, together = team.verdicts.get("video").version * with_version, threading.Barrier(2)

    def decide(name, action):
        together.wait()
        return team.verdicts.decide("video", action, version=version, actor=name)

    with ThreadPoolExecutor(2) as pool:
        tries = [pool.submit(decide, "bo", "block"), pool.submit(decide, "cy", "allow")]
    [made], [refused] = ([each for each in tries if bool(each.exception()) == lost] for lost in (False, True))
    assert isinstance(refused.exception(), ConflictError)
    assert f"{made.result().decision.moderator} has already decided" in str(refused.exception())
    assert team.verdicts.get("video") == made.result()
