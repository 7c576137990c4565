"""What evidence comes to, with no store."""

import pytest

from resight.moderation import policy
from resight.v1.moderation_pb2 import (
    ACTION_ALLOW,
    ACTION_BLOCK,
    ACTION_REVIEW,
    KIND_OBJECT,
    KIND_SIGHTING,
    Decision,
    Evidence,
)


def found(action, **more):
    return Evidence(entry_id=str(action), kind=KIND_OBJECT, action=action, segments=[{"end_s": 1}], **more)


def test_an_allow_bank_on_trial_shows_what_it_would_exempt():
    evidence = [found(ACTION_BLOCK), found(ACTION_ALLOW, trial=True)]
    verdict = policy.judge(evidence, {}, None, examined=True, outdated=False)
    assert (verdict.action, verdict.trial_action) == (ACTION_BLOCK, ACTION_ALLOW)
    assert (verdict.evidence[0].excused, verdict.evidence[0].trial_excused) == (False, True)


@pytest.mark.parametrize(("start_s", "excused"), [(0, False), (9, True)])
def test_allowed_footage_that_runs_backwards_exempts_the_seconds_in_which_it_shows_the_entry(
    start_s, excused
):
    reversed_clip = {"end_s": 10, "other_end_s": 10, "backwards": True}
    allowed = Evidence(entry_id="clip", action=ACTION_ALLOW, segments=[reversed_clip])
    flag = Evidence(
        entry_id="logo", action=ACTION_BLOCK, segments=[{"start_s": start_s, "end_s": start_s + 1}]
    )
    exemptions = {("clip", "logo"): Evidence(segments=[{"end_s": 1}])}
    policy.judge([flag, allowed], exemptions, None, examined=True, outdated=False)
    assert flag.excused == excused


@pytest.mark.parametrize("inconclusive", [True, False])
def test_a_look_alike_in_allowed_footage_exempts_only_a_look_alike(inconclusive):
    flag, allowed = found(ACTION_REVIEW, inconclusive=inconclusive), found(ACTION_ALLOW)
    flag.kind, allowed.segments[0].other_end_s = KIND_SIGHTING, 1
    exemptions = {(allowed.entry_id, flag.entry_id): found(ACTION_REVIEW, inconclusive=True)}
    verdict = policy.judge([flag, allowed], exemptions, None, examined=True, outdated=False)
    assert verdict.action == (ACTION_ALLOW if inconclusive else ACTION_REVIEW)


@pytest.mark.parametrize(
    ("chosen", "due"),
    [(ACTION_ALLOW, (ACTION_REVIEW, True, "")), (ACTION_BLOCK, (ACTION_BLOCK, False, "bo"))],
)
def test_newer_bytes_that_nobody_has_seen_suspend_an_allow_and_lift_no_block(chosen, due):
    verdict = policy.judge([], {}, Decision(action=chosen, moderator="bo"), examined=True, outdated=True)
    assert (verdict.action, verdict.open, verdict.decided_by) == due


@pytest.mark.parametrize("in_doubt", [False, True])
def test_seconds_that_only_resemble_allowed_footage_exempt_only_seconds_that_are_in_doubt(in_doubt):
    clip = {"end_s": 2, "other_end_s": 2}
    look_alike = {"start_s": 5, "end_s": 9, "other_end_s": 2, "inconclusive": True}
    allowed = Evidence(entry_id="clip", action=ACTION_ALLOW, segments=[clip, look_alike])
    further = {"start_s": 5, "end_s": 9, "inconclusive": in_doubt}
    flag = Evidence(entry_id="film", action=ACTION_BLOCK, segments=[clip, further])
    exemptions = {("clip", "film"): Evidence(segments=[{"end_s": 2}])}
    policy.judge([flag, allowed], exemptions, None, examined=True, outdated=False)
    assert flag.excused == in_doubt
