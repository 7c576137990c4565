"""Issues and retracts verdicts. Each change is published, and each change of action is audited."""

import time
from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import Connection, Row, select

from resight.matches import withholding
from resight.moderation import policy
from resight.moderation.policy import counts
from resight.moderation.texts import action_word
from resight.moderation.verdicts import evidence, rechecks, reports
from resight.moderation.verdicts.evidence import Findings
from resight.storage.catalog import audit, outbox
from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.moderation_schema import decisions, holds, verdicts
from resight.storage.catalog.schema import analyses
from resight.storage.catalog.videos import Record, lock
from resight.storage.messages import timestamp
from resight.v1.moderation_pb2 import (
    ACTION_ALLOW,
    ACTION_BLOCK,
    ACTION_REVIEW,
    ACTION_UNSPECIFIED,
    KIND_DESCRIPTION,
    KIND_HASH,
    Action,
    Decision,
    Evidence,
    Hold,
    Verdict,
)
from resight.v1.video_pb2 import STATUS_DONE, STATUS_FAILED, STATUS_PARTIAL

TOPIC = "verdicts"
JUDGED = (STATUS_DONE, STATUS_PARTIAL, STATUS_FAILED)
MAX_CAUSES = 5


def issue(connection: Connection, video_id: str, chosen: Action.ValueType | None = None) -> Verdict | None:
    """Judge a video by all that the catalog now holds. A pending or deleted video gets no verdict.

    `chosen` is the action of a decision that this transaction has audited already.
    """
    record = lock(connection, {video_id})[video_id]
    if record.status not in JUDGED:
        return None
    row = _row(connection, video_id)
    before = Verdict.FromString(row.verdict if row else b"")
    verdict, _ = weigh(connection, record)
    verdict.version = before.version
    verdict.changed_at.CopyFrom(before.changed_at)
    if not policy.is_news(before, verdict):
        if verdict != before:
            _update(connection, video_id, verdict=verdict.SerializeToString())
        verdict.uploader_id = record.uploader_id or ""
        return verdict

    now = time.time()
    verdict.version += 1
    verdict.changed_at.CopyFrom(timestamp(now))
    decided_at = verdict.decision.decided_at.ToMicroseconds() / 1e6 if verdict.HasField("decision") else None
    opened_at = ((row and row.opened_at) or now) if verdict.open else None
    values = {
        "action": verdict.action,
        "opened_at": opened_at,
        "queue_rank": opened_at and policy.queue_rank(verdict, opened_at),
        "appealed_from": policy.appealed_from(verdict),
        "changed_at": now,
        "decided_at": decided_at,
        "verdict": verdict.SerializeToString(),
    }
    if decided_at is not None:  # one that was made before the file could be fetched now has its hash
        _file_decision(connection, video_id, _content_keys(record), verdict.decision)
    if row:
        _update(connection, video_id, **values)
    else:
        connection.execute(insert_new(connection, verdicts), {"video_id": video_id} | values)
    if verdict.action != (was := chosen or before.action):
        why = _explain(Verdict(action=chosen) if chosen else before, verdict)
        _audit_change(connection, video_id, was, verdict.action, **why)
    verdict.uploader_id = record.uploader_id or ""  # it is not stored with the verdict, since it may change
    outbox.add(connection, TOPIC, [(video_id, verdict)])
    _update_holds(connection, record, verdict)
    withholding.set_withheld(connection, video_id, verdict.action != ACTION_ALLOW)
    return verdict


def weigh(connection: Connection, record: Record) -> tuple[Verdict, list[Evidence]]:
    """Return the verdict that a video is due, without its version, and all of its evidence."""
    found = evidence.read(connection, record.video_id)
    allowed_ids = [each.entry_id for each in found if each.action == ACTION_ALLOW]
    exemptions = evidence.read_exemptions(connection, allowed_ids, [each.entry_id for each in found])
    decision, owed = _decision_on(connection, record), rechecks.cause(connection, record.video_id)
    examined = record.status == STATUS_DONE and not owed
    reported, outdated = reports.read(connection, record.video_id), bool(record.outdated)
    verdict = policy.judge(found, exemptions, decision, reported, examined=examined, outdated=outdated)
    verdict.video_id, verdict.revision, verdict.status = record.video_id, record.revision, record.status
    verdict.error = (record.problem if record.outdated else record.error) or owed
    return verdict, found


def note_decision(connection: Connection, record: Record, decision: Decision) -> None:
    """File a decision under the video's bytes. A block also covers a replacement that has yet to be read."""
    reports.close(connection, record.video_id)
    _file_decision(connection, record.video_id, _content_keys(record), decision)
    if record.fetch_error:
        unread = policy.content_keys("", record.newest_revision)
        block = decision if decision.action == ACTION_BLOCK else None
        _file_decision(connection, record.video_id, unread, block)


def retract(connection: Connection, video_id: str, cause: str = "it is being examined again") -> None:
    """Remove a video's evidence and verdict. Its decision stays, for the same bytes may be tried again."""
    evidence.forget(connection, video_id)
    row = _row(connection, video_id)
    if row and row.action is not None:
        nothing = Verdict(version=Verdict.FromString(row.verdict).version).SerializeToString()
        unset = dict.fromkeys(("action", "opened_at", "queue_rank", "appealed_from", "decided_at"))
        _update(connection, video_id, verdict=nothing, **unset)
        outbox.add(connection, TOPIC, [(video_id, Verdict(video_id=video_id, retracted=True))])
        _audit_change(connection, video_id, row.action, ACTION_UNSPECIFIED, cause=cause)


def forget(connection: Connection, video_id: str) -> None:
    """Erase what people have said of a deleted video: its decisions and its reports."""
    reports.forget(connection, video_id)
    connection.execute(decisions.delete().where(decisions.c.video_id == video_id))


def add_findings(
    catalog: Catalog, video_id: str, revision: int, findings: Findings, unless_decided: bool = False
) -> bool:
    """Record what looking back has found. Return False if the video has gone or been replaced meanwhile."""
    with catalog.writing() as connection:
        record = lock(connection, {video_id}).get(video_id)
        has_analysis = connection.scalar(select(analyses.c.video_id).filter_by(video_id=video_id))
        if not (record and record.revision == revision):
            return False
        needs_analysis = {each.kind for each in findings.evidence} != {KIND_HASH}  # a digest needs none
        if not has_analysis and (needs_analysis or record.status != STATUS_FAILED):
            return False
        if unless_decided and _decision_on(connection, record):
            return False
        evidence.record(connection, video_id, findings)
        issue(connection, video_id)
        return True


def withdraw_unless_decided(catalog: Catalog, video_id: str, entry_id: str) -> None:
    """Take back the evidence of an entry that has learnt better."""
    with catalog.writing() as connection:
        record = lock(connection, {video_id}).get(video_id)
        if record and not _decision_on(connection, record):
            evidence.forget(connection, video_id, entry_id=entry_id)
            issue(connection, video_id)


def reconsider(catalog: Catalog, entry_id: str, video_ids: Collection[str]) -> None:
    """Judge some videos again, after a change to an entry that matched them."""
    for video_id in video_ids:  # one at a time: a verdict takes the rows of its video's matches too
        with catalog.writing() as connection:
            lock(connection, {video_id})
            evidence.drop_unless_matching(connection, entry_id, [video_id])
            issue(connection, video_id)


def _audit_change(
    connection: Connection, video_id: str, was: Action.ValueType, now: Action.ValueType, **why: str
) -> None:
    actions = {"was": action_word(was) if was else "none", "now": action_word(now) if now else "none"}
    audit.add(connection, audit.SYSTEM, "verdict.change", video_id, **actions, **why)


def _decision_on(connection: Connection, record: Record) -> Decision | None:
    these = decisions.c.video_id == record.video_id, decisions.c.content.in_(_content_keys(record))
    filed = map(Decision.FromString, connection.scalars(select(decisions.c.decision).where(*these)))
    return max(filed, key=lambda decision: decision.decided_at.ToNanoseconds(), default=None)


def _file_decision(connection: Connection, video_id: str, keys: list[str], decision: Decision | None) -> None:
    """Put a decision, or none, in place of those under some content keys."""
    these = decisions.c.video_id == video_id, decisions.c.content.in_(keys)
    connection.execute(decisions.delete().where(*these))
    if decision is not None:
        row = {"video_id": video_id, "content": keys[0], "decision": decision.SerializeToString()}
        connection.execute(decisions.insert(), row)


def _content_keys(record: Record) -> list[str]:
    return policy.content_keys(record.sha256, record.revision)


def _row(connection: Connection, video_id: str) -> Row[Any] | None:
    return connection.execute(select(verdicts).where(verdicts.c.video_id == video_id)).first()


def _update(connection: Connection, video_id: str, **values: Any) -> None:
    connection.execute(verdicts.update().where(verdicts.c.video_id == video_id), values)


def _explain(before: Verdict, after: Verdict) -> dict[str, str]:
    """Say why an action changed, for the audit: the cause, and the ids of the entries behind it."""
    changes = list(_changed_evidence(before, after))[:MAX_CAUSES]
    if changes:
        causes = dict.fromkeys(cause for _, cause in changes)
        return {"cause": "; ".join(causes), "entries": " ".join(entry_id for entry_id, _ in changes)}
    if after.decided_by:
        return {"cause": f"{after.decided_by} had decided on these bytes"}
    if after.action == ACTION_REVIEW and after.reports.count and not after.error:
        return {"cause": "it was reported"}
    if after.action == ACTION_REVIEW:
        return {"cause": f"it was not fully examined: {after.error}"}
    return {"cause": "no match counts" if after.evidence else "no bank matched"}


def _changed_evidence(before: Verdict, after: Verdict) -> Iterator[tuple[str, str]]:
    """Only the evidence that calls for the severer of the two actions can have made the difference."""
    rose = after.action > before.action
    severer, milder = (after, before) if rose else (before, after)
    others = {each.entry_id: each for each in milder.evidence}
    for each in severer.evidence:
        if counts(each) and each.action == severer.action:
            other = others.get(each.entry_id)
            yield each.entry_id, _difference(other, each) if rose else _difference(each, other)


def _difference(old: Evidence | None, new: Evidence | None) -> str:
    either = new or old
    assert either, "evidence is in one of the two verdicts"
    entry = f"{either.entry_name} in the bank {either.bank}"
    if old is None:
        return f"it matched {entry}"
    if new is None:
        learnt = ", or has learnt that this is no match" if old.kind == KIND_DESCRIPTION else ""
        return f"{entry} was disabled or removed{learnt}"
    if old.trial != new.trial:
        return f"the trial of the bank {new.bank} {'began' if new.trial else 'ended'}"
    if old.excused != new.excused:
        return f"an allow bank {'now' if new.excused else 'no longer'} excuses its match with {entry}"
    if old.held and not new.held:
        return f"{entry} was confirmed after a flood"
    if (old.likeness, old.inconclusive) != (new.likeness, new.inconclusive):
        return f"stronger evidence was found of {entry}"
    return f"the bank {new.bank} now calls for {'a block' if new.action == ACTION_BLOCK else 'review'}"


def _update_holds(connection: Connection, record: Record, verdict: Verdict) -> None:
    """Add what a new verdict tells to the holds on its bytes."""
    on_these_bytes = holds.c.content.in_(policy.content_keys(record.sha256, record.revision))
    query = select(holds.c.hold).where(holds.c.video_id == record.video_id, on_these_bytes)
    for hold in map(Hold.FromString, connection.scalars(query).all()):
        hold.verdict.CopyFrom(policy.for_hold(hold.verdict, verdict))
        this = holds.update().where(holds.c.hold_id == hold.hold_id)
        connection.execute(this.values(hold=hold.SerializeToString()))
