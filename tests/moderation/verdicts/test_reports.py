"""Reports and appeals queue a video, and the queue can be narrowed."""

import pytest

from resight.errors import RequestError, UnknownBankError, UnknownVideoError
from resight.moderation import policy
from resight.moderation.texts import Filter
from resight.moderation.verdicts.review_queue import Reviewer, ReviewQueue
from resight.v1.moderation_pb2 import (
    ACTION_BLOCK,
    ACTION_REVIEW,
    KIND_CLASSIFIER,
    KIND_COPY,
    KIND_DESCRIPTION,
    Evidence,
    Verdict,
)
from resight.v1.report_pb2 import Report
from resight.v1.upload_pb2 import Upload
from resight.videos import revisions
from tests.servers import on_both_catalogs


@pytest.fixture
def vision(fake_vision):
    return fake_vision


def listed(team, view="open", **only):
    return [each.video_id for each in team.verdicts.page(view, only=Filter(**only))[0]]


@on_both_catalogs
def test_repeats_are_counted_on_one_case_and_do_not_void_its_decision(team):
    team.upload(a="cat")
    first = team.verdicts.report("a", "a fight")
    for number in range(5):
        last = team.verdicts.report("a", f"again {number}", report_id=str(number // 2))
    assert (team.actions(), team.queue()) == ({"a": "review"}, ["a"])
    assert (last.reports.count, last.version) == (4, first.version)
    assert [each.reason for each in last.reports.latest] == ["again 4", "again 2", "again 0"]

    team.verdicts.decide("a", "allow", version=first.version)
    team.verdicts.report("a", "a replay", report_id="1")
    assert (team.actions(), team.queue()) == ({"a": "allow"}, [])


@pytest.mark.parametrize("action", ["allow", "block"])
@pytest.mark.parametrize("source", ["viewer", "appeal", "system"])
def test_no_report_undoes_a_decision(team, action, source):
    team.upload(a="cat")
    team.verdicts.decide("a", action)
    verdict = team.verdicts.report("a", "look again", source)
    assert (team.actions(), team.queue(), verdict.decided_by) == ({"a": action}, ["a"], "ann")


def test_a_report_outlives_a_replacement_but_no_deletion(team):
    team.upload(a="cat")
    team.verdicts.report("a", "a fight")
    team.upload(a="dog")
    assert team.queue() == ["a"]
    team.library.delete("a")
    with pytest.raises(UnknownVideoError):
        team.verdicts.report("a", "a fight")
    team.upload(a="dog")
    assert (team.actions(), team.queue()) == ({"a": "allow"}, [])


def test_a_report_that_overtakes_its_upload_waits_for_it(team):
    team.verdicts.file_report("a", Report(reason="nudity", score=0.9), may_be_early=True)
    team.upload(a="cat")
    assert team.actions() == {"a": "review"}
    assert team.verdicts.get("a").reports.latest[0].score == 0.9


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ({"reason": " "}, "needs a reason"),
        ({"reason": "x" * 2001}, "at most 2000"),
        ({"reason": "x", "source": "robot"}, "viewer, appeal or system"),
        ({"reason": "x", "score": float("nan")}, "finite"),
    ],
)
def test_a_malformed_report_is_refused(team, said, cause):
    team.upload(a="cat")
    with pytest.raises(RequestError, match=cause):
        team.verdicts.report("a", **said)
    assert team.queue() == []


@on_both_catalogs
def test_an_appeal_goes_to_another_moderator_if_there_is_one(team):
    team.upload(a="cat", b="dog")
    team.verdicts.decide("a", "block")
    team.verdicts.report("a", "it is mine", "appeal")
    team.verdicts.report("b", "a fight")
    queue, ann, bob = ReviewQueue(team.library._stores.catalog), Reviewer("1", "ann"), Reviewer("2", "bob")
    assert (listed(team, reviewer="ann"), listed(team, reviewer="bob")) == (["b"], ["a", "b"])
    assert queue.claim_next(ann, "open").subject == "b"
    team.verdicts.decide("b", "allow")
    assert queue.claim_next(ann, "open").subject == queue.claim_next(bob, "open").subject == "a"


@on_both_catalogs
def test_lists_are_narrowed_by_bank_and_uploader(team):
    team.upload(a="mug", b="dog", c="elk")
    for video_id, uploader_id in zip("abc", "xxy", strict=True):
        revisions.describe(team.library._stores.catalog, Upload(video_id=video_id, uploader_id=uploader_id))
    team.add_object(team.bank("review", "mugs"), "a")
    team.verdicts.report("c", "a fight")
    team.verdicts.decide("b", "block")
    assert (listed(team, bank=" mugs"), listed(team, uploader_id="y")) == (["a"], ["c"])
    assert (listed(team, "block", uploader_id="x"), listed(team, None, uploader_id="x")) == (
        ["b"],
        ["a", "b"],
    )
    assert [each.uploader_id for each in team.verdicts.page("open")[0]] == ["x", "y"]
    with pytest.raises(UnknownBankError):
        listed(team, bank="mgus")


def test_an_opinion_never_blocks_and_the_surest_leads_the_other_opinions():
    def rank(kind, score, opened_at):
        evidence = Evidence(kind=kind, score=score)
        policy.set_action(evidence, ACTION_BLOCK, entry_is_suspended=False, found_while_suspended=False)
        assert evidence.action == (ACTION_BLOCK if kind == KIND_COPY else ACTION_REVIEW)
        return policy.queue_rank(Verdict(evidence=[evidence]), opened_at)

    assert rank(KIND_COPY, 0.5, 2e9) < rank(KIND_DESCRIPTION, 0.9, 1.9e9) < rank(KIND_CLASSIFIER, 0.8, 1.8e9)
