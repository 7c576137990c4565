"""The verdicts of the videos that a page shows, which decide what is blurred."""

from collections.abc import Iterable

from flask import g

from resight.admin.access import STAFF, Right
from resight.console import sessions
from resight.console.services import services
from resight.v1.moderation_pb2 import ACTION_ALLOW, Verdict

REVEALING = {"video": Right.MODERATE, "entry": STAFF, "hold": STAFF}
"""For each kind of thing that has frames, who may see them clear where they are blurred."""


def look_up(video_ids: Iterable[str]) -> dict[str, Verdict]:
    """Once a request. A page that lists videos calls it first, to make one query of many."""
    known: dict[str, Verdict] = g.setdefault("verdicts", {})
    if wanted := set(video_ids) - known.keys():
        known.update(dict.fromkeys(wanted, Verdict()) | services().verdicts.of_videos(wanted))
    return known


def verdict_of(video_id: str) -> Verdict:
    return look_up([video_id])[video_id]


def is_blurred(of: str, owner_id: str) -> bool:
    """All but an allowed video that no bank on trial has matched."""
    if of != "video":
        return True
    verdict = verdict_of(owner_id)
    return verdict.action != ACTION_ALLOW or verdict.trial_action > ACTION_ALLOW


def may_reveal(of: str) -> bool:
    return sessions.may(REVEALING[of])
