"""Banks, verdicts, holds, the audit and tokens, and the indexes that lookups need at scale."""

import time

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
    Table,
    Text,
    text,
)

from resight.storage.catalog import schema
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_REVIEW, Verdict
from resight.v1.video_pb2 import STATUS_DONE, STATUS_FAILED, STATUS_PARTIAL

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("videos", Column("withheld", Boolean))
    for column in "uploader_id", "uploaded_at", "arrived_at":
        op.create_index(f"ix_videos_{column}", "videos", [column])
    op.create_index("ix_videos_status_video_id", "videos", ["status", "video_id"])
    op.create_index("ix_copies_video_id_score", "copies", ["video_id", "score"])
    audit = op.create_table(
        "audit",
        Column("sequence", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("at", DateTime(timezone=True), nullable=False),
        Column("actor", Text, nullable=False),
        Column("act", Text, nullable=False),
        Column("subject", Text, nullable=False),
        Column("details", JSON, nullable=False),
        Index("ix_audit_actor_sequence", "actor", "sequence"),
        Index("ix_audit_subject_sequence", "subject", "sequence"),
    )
    schema.make_append_only(audit, op.get_bind())
    op.create_table(
        "tokens",
        Column("name", Text, primary_key=True),
        Column("digest", Text, nullable=False),
        Column("rights", Text, nullable=False),
        Column("created_at", DateTime(timezone=True), nullable=False),
        Column("revoked_at", DateTime(timezone=True)),
    )
    op.create_table(
        "banks",
        Column("name", Text, primary_key=True),
        Column("action", SmallInteger, nullable=False),
        Column("trial", Boolean, nullable=False),
        Column("created_at", Double, nullable=False),
    )
    op.create_table(
        "entries",
        Column("entry_id", Text, primary_key=True),
        Column("bank", Text, nullable=False),
        Column("kind", SmallInteger, nullable=False),
        Column("state", SmallInteger, nullable=False),
        Column("name", Text, nullable=False),
        Column("reason", Text, nullable=False),
        Column("external_id", Text, nullable=False),
        Column("confirmed", Boolean, nullable=False),
        Column("added_by", Text, nullable=False),
        Column("added_at", Double, nullable=False),
        Column("duration_s", Double, nullable=False),
        Column("label", Text, nullable=False),
        Column("sha256", Text, nullable=False, index=True),
        Column("changes", BigInteger, nullable=False),
        Column("must_look_back", Boolean, nullable=False),
        Column("progress", Double, nullable=False),
        Column("due_at", Double, index=True),
        Index("ix_entries_bank_entry_id", "bank", "entry_id"),
        Index("ix_entries_state_kind", "state", "kind"),
        Index("ix_entries_bank_external_id", "bank", "external_id"),
        Index("ix_entries_bank_name", "bank", "name"),
    )
    op.create_table(
        "entry_contents",
        Column("entry_id", Text, primary_key=True),
        Column("features", LargeBinary, nullable=False),
    )
    op.create_table(
        "evidence",
        Column("entry_id", Text, primary_key=True),
        Column("video_id", Text, primary_key=True, index=True),
        Column("found", LargeBinary, nullable=False),
        Column("live_at", Double),
        Column("while_held", Boolean, nullable=False),
        Index("ix_evidence_entry_id_live_at", "entry_id", "live_at"),
    )
    op.create_table(
        "excuses",
        Column("allowed_id", Text, primary_key=True),
        Column("entry_id", Text, primary_key=True, index=True),
        Column("found", LargeBinary, nullable=False),
    )
    verdicts = op.create_table(
        "verdicts",
        Column("video_id", Text, primary_key=True),
        Column("action", SmallInteger),
        Column("opened_at", Double),
        Column("changed_at", Double, nullable=False),
        Column("decided_at", Double),
        Column("verdict", LargeBinary, nullable=False),
        Column("decision", LargeBinary),
        Column("decided_sha256", Text),
        Index("ix_verdicts_opened_at", "opened_at", "video_id"),
        Index("ix_verdicts_decided_at", "decided_at", "video_id"),
        Index("ix_verdicts_action", "action", "changed_at", "video_id"),
    )
    op.create_table(
        "holds",
        Column("video_id", Text, primary_key=True),
        Column("revision", BigInteger, nullable=False),
        Column("hold", LargeBinary, nullable=False),
        Column("features", LargeBinary, nullable=False),
    )
    _judge_stored_videos(verdicts)


def _judge_stored_videos(verdicts: Table) -> None:
    """There is no bank yet, so a video is allowed if it was fully examined."""
    connection, now = op.get_bind(), time.time()
    unfinished = f"({STATUS_PARTIAL}, {STATUS_FAILED})"
    connection.execute(text(f"UPDATE videos SET withheld = true WHERE status IN {unfinished}"))
    ended = f"SELECT video_id, status, error, revision FROM videos WHERE status = {STATUS_DONE} OR withheld"
    for video in connection.execute(text(ended)).mappings().all():
        action = ACTION_ALLOW if video["status"] == STATUS_DONE else ACTION_REVIEW
        verdict = Verdict(
            **video, action=action, trial_action=action, open=action == ACTION_REVIEW, version=1
        )
        verdict.changed_at.FromSeconds(int(now))
        row = {"video_id": verdict.video_id, "action": action, "verdict": verdict.SerializeToString()}
        connection.execute(
            verdicts.insert(), row | {"changed_at": now, "opened_at": now if verdict.open else None}
        )
