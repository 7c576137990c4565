"""Moderators' decisions."""

import time

from resight.storage.catalog import audit
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.moderation import cases, rules, verdicts
from resight.storage.catalog.moderation.banks import timestamp, word
from resight.storage.catalog.videos import lock
from resight.v1.moderation_pb2 import ACTION_ALLOW, Decision, Ruling, Verdict


def decide(
    catalog: Catalog, actor: str, video_id: str, ruling: Ruling.ValueType, note: str, version: int
) -> tuple[bool, Verdict | None]:
    """Return whether the decision was made, and the verdict as it then stands.

    It is made only on the version named or, with none, on a verdict that waits for one.
    """
    with catalog.writing() as connection:
        record = lock(connection, {video_id}).get(video_id)
        before = cases.read(connection, video_id)
        if record is None or before is None or record.status not in verdicts.JUDGED:
            return False, before
        awaits = before.open or not before.HasField("decision")
        if not (version == before.version if version else awaits):
            return False, before
        due, evidence = verdicts.weigh(connection, record)
        shown = {each.entry_id for each in before.evidence if rules.counts(each)}
        # What an entry's job has yet to bring into the verdict was not before the moderator.
        unlisted = filter(rules.counts, evidence) if len(before.evidence) == rules.MAX_LISTED else ()
        action = rules.outcome(ruling, before)
        set_aside = due.decision.entry_ids if action == ACTION_ALLOW else ()
        decision = Decision(
            ruling=ruling,
            action=action,
            moderator=actor,
            note=note,
            decided_at=timestamp(time.time()),
            entry_ids=sorted({*set_aside, *shown, *(each.entry_id for each in unlisted)}),
        )
        verdicts.note_decision(connection, record, decision)
        after = verdicts.issue(connection, video_id)
        assert after, "a video that is judged has a verdict"
        act = Ruling.Name(ruling).removeprefix("RULING_").lower()
        actions = {"was": word(before.action), "now": word(after.action)}
        entry_ids = " ".join(decision.entry_ids)
        audit.add(connection, actor, f"verdict.{act}", video_id, note=note, entries=entry_ids, **actions)
        return True, after
