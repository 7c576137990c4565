"""A catalog of format 0002, whose decisions were rulings, opens with each meaning what it did."""

import time
from contextlib import closing
from datetime import UTC, datetime

import pytest
from sqlalchemy import MetaData, create_engine

from resight.admin.audit import Audit
from resight.moderation import holds
from resight.moderation.verdicts import issuing
from resight.moderation.verdicts.service import Verdicts
from resight.storage.catalog import Catalog, database, outbox
from resight.v1.analysis_pb2 import Features
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK, ACTION_REVIEW, Decision, Hold, Verdict
from resight.v1.video_pb2 import STATUS_DONE, STATUS_FAILED, STATUS_PARTIAL
from tests.servers import on_both_catalogs

CONFIRM, OVERTURN = b"\x08\x01", b"\x08\x02"
"""The field that a decision no longer has, as it is stored."""

CASES = {
    # The status, the hash, the ruling, the action that it asked for, and the verdict's.
    "licensed": (STATUS_DONE, "a", OVERTURN, ACTION_ALLOW, ACTION_ALLOW),
    "banned": (STATUS_DONE, "b", OVERTURN, ACTION_BLOCK, ACTION_BLOCK),
    "partial": (STATUS_PARTIAL, "c", OVERTURN, ACTION_ALLOW, ACTION_REVIEW),
    "unfetched": (STATUS_FAILED, "", CONFIRM, ACTION_BLOCK, ACTION_BLOCK),
}


def rows_of(video_id):
    status, sha256, ruling, asked, action = CASES[video_id]
    decision = Decision.FromString(ruling + Decision(action=asked, moderator="bo").SerializeToString())
    verdict = Verdict(
        video_id=video_id, action=action, trial_action=action, status=status, revision=1, version=2
    )
    verdict.decision.CopyFrom(decision)
    verdict.changed_at.GetCurrentTime()
    key, stored = {"video_id": video_id}, verdict.SerializeToString()
    file = {"uri": "", "stamp": "", "sha256": sha256, "error": ""}
    yield "videos", key | file | {"revision": 1, "newest_revision": 1, "status": status}
    decided = {"decision": decision.SerializeToString(), "decided_sha256": sha256, "decided_at": time.time()}
    yield "verdicts", key | decided | {"action": action, "changed_at": time.time(), "verdict": stored}
    yield "outbox", {"topic": "verdicts", "key": video_id, "event": stored, "leased_until": 0}
    hold = Hold(video_id=video_id, note="Case 9", verdict=verdict).SerializeToString()
    yield (
        "holds",
        key | {"revision": 1, "hold": hold, "features": Features(keyframes=[{}]).SerializeToString()},
    )


def audit_rows():
    for act, subject, details in (
        ("entry.add", "e1", {"name": "cup.png", "external_id": ""}),
        ("entry.disable", "e1", {}),
        ("matches.dismiss", "licensed", {"other_video_id": "banned"}),
    ):
        yield (
            "audit",
            {"at": datetime.now(UTC), "actor": "bo", "act": act, "subject": subject, "details": details},
        )


@pytest.fixture
def catalog(settings, tmp_path):
    url = settings.catalog or f"sqlite:///{tmp_path / 'old'}"
    engine, old = create_engine(url), MetaData()
    with engine.begin() as connection:
        database.upgrade(connection, to="0002")
        old.reflect(connection)
        for table, row in [*(row for video_id in CASES for row in rows_of(video_id)), *audit_rows()]:
            connection.execute(old.tables[table].insert(), row)
    engine.dispose()
    with closing(Catalog(url)) as catalog:
        yield catalog


@on_both_catalogs
def test_decisions_holds_events_and_the_audit_are_migrated(catalog):
    migrated = {verdict.video_id: verdict for verdict in Verdicts(catalog).every()}
    assert {name: (verdict.action, verdict.decided_by) for name, verdict in migrated.items()} == {
        "licensed": (ACTION_ALLOW, "bo"),
        "banned": (ACTION_BLOCK, "bo"),
        "partial": (ACTION_REVIEW, ""),
        "unfetched": (ACTION_BLOCK, "bo"),
    }
    assert migrated["banned"].decision == Decision(action=ACTION_BLOCK, moderator="bo")
    assert {each.key: Verdict.FromString(each.event) for each in outbox.lease(catalog, 9, 1)} == migrated
    for video_id, verdict in migrated.items():
        [hold] = holds.on_video(catalog, video_id)
        assert (hold.verdict, hold.note, hold.superseded) == (verdict, "Case 9", False)
        with catalog.writing() as connection:
            assert issuing.issue(connection, video_id) == verdict

    audit = Audit(catalog)
    assert [record.act for record in audit.records(subject="cup.png")] == ["entry.add", "entry.disable"]
    assert [record.act for record in audit.records(video_id="banned")] == ["matches.dismiss"]
    assert Verdicts(catalog, "cy").decide("partial", "allow").action == ACTION_ALLOW
