"""Decisions that name their action, holds that belong to a video's bytes, and the record of damage."""

import hashlib
from datetime import UTC, datetime

from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    Index,
    Integer,
    LargeBinary,
    SmallInteger,
    Text,
    bindparam,
    text,
)

from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_REVIEW, Decision, Hold, Verdict
from resight.v1.video_pb2 import STATUS_DONE, STATUS_FAILED

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("banks", Column("version", BigInteger, nullable=False, server_default="1"))
    for column in "bank", "kind":
        op.create_index(f"ix_entries_{column}_added_at", "entries", [column, "added_at", "entry_id"])
    _migrate_decisions()
    _migrate_queued_verdicts()
    _migrate_holds()
    _add_audit_aliases()
    _track_failed_fetches()
    _track_the_index_and_damage()
    op.create_table(
        "claims",
        Column("reviewer", Text, primary_key=True),
        Column("moderator", Text, nullable=False),
        Column("kind", Text, nullable=False),
        Column("subject", Text, nullable=False),
        Column("until", Double, nullable=False),
    )


def _track_failed_fetches() -> None:
    op.add_column("videos", Column("fetch_error", Text))
    op.add_column("videos", Column("outdated", Boolean))
    op.create_index("ix_videos_status_arrived_at", "videos", ["status", "arrived_at", "video_id"])
    unread = text("fetch_error IS NOT NULL")
    op.create_index(
        "ix_videos_unread",
        "videos",
        ["newest_revision", "video_id"],
        sqlite_where=unread,
        postgresql_where=unread,
    )
    dated = text(f"UPDATE videos SET arrived_at = :now WHERE status = {STATUS_FAILED} AND arrived_at IS NULL")
    op.execute(dated.bindparams(bindparam("now", datetime.now(UTC), DateTime(timezone=True))))


def _track_the_index_and_damage() -> None:
    op.create_table(
        "index_state",
        Column("key", SmallInteger, primary_key=True, autoincrement=False),
        Column("catalog_id", Text, nullable=False),
        Column("generation", BigInteger, nullable=False),
        Column("phase", SmallInteger, nullable=False),
        Column("position", Text, nullable=False),
        Column("leased_until", Double, nullable=False),
    )
    op.create_table(
        "index_receipts",
        Column("sequence", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("collection", Text, nullable=False),
        Column("owner_id", Text, nullable=False),
        Column("revision", BigInteger, nullable=False),
        Column("point_id", Text, nullable=False),
        Column("points", Integer, nullable=False),
        Index("ix_index_receipts_owner", "owner_id", "revision", "collection", unique=True),
        Index("ix_index_receipts_collection", "collection", "sequence", "points"),
    )
    op.create_table(
        "rechecks",
        Column("entry_id", Text, primary_key=True),
        Column("video_id", Text, primary_key=True, index=True),
    )
    op.create_table(
        "damaged_videos",
        Column("video_id", Text, primary_key=True),
        Column("status", SmallInteger, nullable=False),
        Column("error", Text, nullable=False),
    )
    op.create_table(
        "damaged_entries",
        Column("entry_id", Text, primary_key=True),
        Column("blob", Text, nullable=False),
    )


def _migrate_decisions() -> None:
    connection = op.get_bind()
    decisions = op.create_table(
        "decisions",
        Column("video_id", Text, primary_key=True),
        Column("content", Text, primary_key=True),
        Column("decision", LargeBinary, nullable=False),
    )
    decided = text("SELECT video_id FROM verdicts WHERE decision IS NOT NULL")
    read = text(
        "SELECT verdict, decision, decided_sha256, revision "
        "FROM verdicts JOIN videos USING (video_id) WHERE video_id = :id"
    )
    write = text("UPDATE verdicts SET verdict = :verdict WHERE video_id = :id")
    last_ruling = text(
        "SELECT details FROM audit WHERE subject = :id AND act LIKE 'verdict.%' "
        "ORDER BY sequence DESC LIMIT 1"
    ).columns(details=JSON)
    for video_id in connection.scalars(decided).all():
        row = connection.execute(read, {"id": video_id}).one()
        verdict, decision = Verdict.FromString(row.verdict), Decision.FromString(row.decision)
        _migrate_verdict(verdict)
        if verdict.HasField("decision"):
            decision = verdict.decision
        else:  # it is on bytes that have no verdict now, so only the audit says what came of it
            details = connection.scalar(last_ruling, {"id": video_id})
            _migrate_decision(decision, fully_examined=details["now"] != "review")
        connection.execute(write, {"id": video_id, "verdict": verdict.SerializeToString()})
        # Unfetched files shared the empty hash. The decision stays with the request whose verdict shows it.
        if row.decided_sha256 or verdict.HasField("decision"):
            keys = {"video_id": video_id, "content": row.decided_sha256 or f"revision:{row.revision}"}
            connection.execute(decisions.insert(), keys | {"decision": decision.SerializeToString()})
    for column in "decision", "decided_sha256":
        op.drop_column("verdicts", column)


def _migrate_queued_verdicts() -> None:
    connection = op.get_bind()
    queued = text(
        "SELECT sequence, event FROM outbox WHERE topic = 'verdicts' AND sequence > :after "
        "ORDER BY sequence LIMIT 1000"
    )
    write = text("UPDATE outbox SET event = :event WHERE sequence = :sequence")
    sequence = -1
    while rows := connection.execute(queued, {"after": sequence}).all():
        for sequence, event in rows:
            if (verdict := Verdict.FromString(event)).HasField("decision"):
                _migrate_verdict(verdict)
                connection.execute(write, {"sequence": sequence, "event": verdict.SerializeToString()})


def _migrate_holds() -> None:
    connection = op.get_bind()
    read = text(
        "SELECT hold, features, holds.revision, videos.revision AS present_revision, sha256 "
        "FROM holds JOIN videos USING (video_id)"
    )
    rows = connection.execute(read).all()
    op.drop_table("holds")
    holds = op.create_table(
        "holds",
        Column("hold_id", Text, primary_key=True),
        Column("video_id", Text, nullable=False),
        Column("content", Text, nullable=False),
        Column("hold", LargeBinary, nullable=False),
        Column("features", LargeBinary, nullable=False),
        Index("ix_holds_video_id_hold_id", "video_id", "hold_id"),
    )
    for row in rows:
        hold = Hold.FromString(row.hold)
        hold.hold_id = hashlib.sha256(hold.video_id.encode()).hexdigest()[:32]  # the name of its folder
        _migrate_verdict(hold.verdict)
        content = (row.revision == row.present_revision and row.sha256) or f"revision:{row.revision}"
        keys = {"hold_id": hold.hold_id, "video_id": hold.video_id, "content": content}
        connection.execute(
            holds.insert(), keys | {"hold": hold.SerializeToString(), "features": row.features}
        )


def _add_audit_aliases() -> None:
    connection = op.get_bind()
    aliases = op.create_table(
        "audit_aliases",
        Column("alias", Text, primary_key=True),
        Column("sequence", BigInteger, primary_key=True, autoincrement=False),
    )
    records = text(
        "SELECT sequence, act, subject, details FROM audit "
        "WHERE act = 'matches.dismiss' OR act LIKE 'entry.%' ORDER BY sequence"
    ).columns(details=JSON)
    entry_names: dict[str, set[str]] = {}
    rows = []
    for sequence, act, subject, details in connection.execute(records):
        if act == "entry.add":
            entry_names[subject] = {details["name"], details["external_id"]}
        names = {details["other_video_id"]} if act == "matches.dismiss" else entry_names.get(subject, set())
        rows += [{"alias": name, "sequence": sequence} for name in names - {"", subject}]
    if rows:
        connection.execute(aliases.insert(), rows)


def _migrate_verdict(verdict: Verdict) -> None:
    if verdict.HasField("decision"):
        _migrate_decision(verdict.decision, verdict.status == STATUS_DONE)
        if verdict.decision.action == verdict.action != ACTION_REVIEW:
            verdict.decided_by = verdict.decision.moderator


def _migrate_decision(decision: Decision, fully_examined: bool) -> None:
    """Drop the ruling. An overturn never allowed a failed or partial video, and nor may the upgrade."""
    decision.DiscardUnknownFields()
    if decision.action == ACTION_ALLOW and not fully_examined:
        decision.action = ACTION_REVIEW
