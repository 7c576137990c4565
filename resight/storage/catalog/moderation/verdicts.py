"""Issues and retracts verdicts. Each change is published, and decides whether a video is recommended."""

import time
from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Row, select

from resight.storage.catalog import outbox, withholding
from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.moderation import evidence, holds, rules
from resight.storage.catalog.moderation.banks import timestamp
from resight.storage.catalog.moderation.evidence import Findings
from resight.storage.catalog.moderation.tables import verdicts
from resight.storage.catalog.schema import analyses
from resight.storage.catalog.videos import Record, lock
from resight.v1.moderation_pb2 import ACTION_ALLOW, Decision, Evidence, Verdict
from resight.v1.video_pb2 import STATUS_DONE, STATUS_FAILED, STATUS_PARTIAL

TOPIC = "verdicts"
JUDGED = (STATUS_DONE, STATUS_PARTIAL, STATUS_FAILED)


def issue(connection: Connection, video_id: str) -> Verdict | None:
    """Judge a video by all that the catalog now holds. A pending or deleted video gets no verdict."""
    record = lock(connection, {video_id})[video_id]
    if record.status not in JUDGED:
        return None
    row = _row(connection, video_id)
    before = Verdict.FromString(row.verdict if row else b"")
    verdict, _ = weigh(connection, record)
    verdict.version = before.version
    verdict.changed_at.CopyFrom(before.changed_at)
    if verdict == before:
        return verdict

    now = time.time()
    verdict.version += 1
    verdict.changed_at.CopyFrom(timestamp(now))
    decided_at = verdict.decision.decided_at.ToMicroseconds() / 1e6 if verdict.HasField("decision") else None
    values = {
        "action": verdict.action,
        "opened_at": ((row and row.opened_at) or now) if verdict.open else None,
        "changed_at": now,
        "decided_at": decided_at,
        "verdict": verdict.SerializeToString(),
    }
    if row:
        _update(connection, video_id, **values)
    else:
        connection.execute(insert_new(connection, verdicts), {"video_id": video_id} | values)
    outbox.add(connection, TOPIC, [(video_id, verdict)])
    holds.note_verdict(connection, verdict)
    withholding.set_withheld(connection, video_id, verdict.action != ACTION_ALLOW)
    return verdict


def weigh(connection: Connection, record: Record) -> tuple[Verdict, list[Evidence]]:
    """The verdict that a video is due, without its version, and all of its evidence."""
    found = evidence.read(connection, record.video_id)
    allowed_ids = [each.entry_id for each in found if each.action == ACTION_ALLOW]
    excuses = evidence.read_excuses(connection, allowed_ids, [each.entry_id for each in found])
    decided = connection.scalar(
        select(verdicts.c.decision).filter_by(video_id=record.video_id, decided_sha256=record.sha256)
    )
    verdict = rules.judge(record.status, found, excuses, Decision.FromString(decided) if decided else None)
    verdict.video_id, verdict.error, verdict.revision = record.video_id, record.error, record.revision
    return verdict, found


def note_decision(connection: Connection, record: Record, decision: Decision) -> None:
    _update(connection, record.video_id, decision=decision.SerializeToString(), decided_sha256=record.sha256)


def retract(connection: Connection, video_id: str) -> None:
    """Remove a video's evidence and verdict. Its decision stays, for the same bytes may be tried again."""
    evidence.forget(connection, video_id)
    row = _row(connection, video_id)
    if row and row.action is not None:
        nothing = Verdict(version=Verdict.FromString(row.verdict).version).SerializeToString()
        _update(connection, video_id, action=None, opened_at=None, decided_at=None, verdict=nothing)
        outbox.add(connection, TOPIC, [(video_id, Verdict(video_id=video_id, retracted=True))])


def forget_decision(connection: Connection, video_id: str) -> None:
    _update(connection, video_id, decision=None, decided_sha256=None)


def add_findings(catalog: Catalog, video_id: str, revision: int, findings: Findings) -> bool:
    """Record what looking back has found. Return False if the video has gone or been replaced meanwhile."""
    with catalog.writing() as connection:
        record = lock(connection, {video_id}).get(video_id)
        has_analysis = connection.scalar(select(analyses.c.video_id).filter_by(video_id=video_id))
        if not (record and record.revision == revision and has_analysis):
            return False
        evidence.record(connection, video_id, findings)
        issue(connection, video_id)
        return True


def reconsider(catalog: Catalog, entry_id: str, video_ids: Collection[str]) -> None:
    """Judge some videos again, after a change to an entry that matched them."""
    for video_id in video_ids:  # one at a time: a verdict takes the rows of its video's matches too
        with catalog.writing() as connection:
            lock(connection, {video_id})
            evidence.drop_unless_matching(connection, entry_id, [video_id])
            issue(connection, video_id)


def _row(connection: Connection, video_id: str) -> Row[Any] | None:
    return connection.execute(select(verdicts).where(verdicts.c.video_id == video_id)).first()


def _update(connection: Connection, video_id: str, **values: Any) -> None:
    connection.execute(verdicts.update().where(verdicts.c.video_id == video_id), values)
