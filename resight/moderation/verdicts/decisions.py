"""Moderators' decisions."""

import time

from resight.moderation import policy
from resight.moderation.banks.bank_records import timestamp
from resight.moderation.texts import action_word
from resight.moderation.verdicts import cases, issuing
from resight.storage.catalog import audit
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.videos import lock
from resight.v1.moderation_pb2 import ACTION_ALLOW, Action, Decision, Verdict
from resight.videos import requests


def decide(
    catalog: Catalog, actor: str, video_id: str, action: Action.ValueType, note: str, version: int
) -> tuple[bool, Verdict | None]:
    """Return whether the decision was made, and the verdict as it then stands.

    It is made only on the version named or, with none, on a verdict that is in the review queue or
    that no moderator chose.
    """
    with catalog.writing() as connection:
        record = lock(connection, {video_id}).get(video_id)
        before = cases.read(connection, video_id)
        if record is None or before is None or record.status not in issuing.JUDGED:
            return False, before
        awaits = before.open or not before.decided_by
        if not (version == before.version if version else awaits):
            return False, before
        due, evidence = issuing.weigh(connection, record)
        shown = {each.entry_id for each in before.evidence if policy.counts(each)}
        # What an entry's job has yet to bring into the verdict was not before the moderator.
        unlisted = filter(policy.counts, evidence) if len(before.evidence) == policy.MAX_LISTED else ()
        set_aside = due.decision.entry_ids if action == ACTION_ALLOW else ()
        decision = Decision(
            action=action,
            moderator=actor,
            note=note,
            decided_at=timestamp(time.time()),
            entry_ids=sorted({*set_aside, *shown, *(each.entry_id for each in unlisted)}),
        )
        issuing.note_decision(connection, record, decision)
        requests.clear_outdated(connection, video_id)  # the verdict told the moderator of it
        details = {
            "was": action_word(before.action),
            "now": action_word(action),
            "entries": " ".join(decision.entry_ids),
        }
        audit.add(connection, actor, f"verdict.{action_word(action)}", video_id, note=note, **details)
        return True, issuing.issue(connection, video_id, chosen=action)
