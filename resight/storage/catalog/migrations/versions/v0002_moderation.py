"""Banks, entries, evidence, verdicts and holds."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Index, LargeBinary, SmallInteger, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("videos", Column("withheld", Boolean))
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
    op.create_table(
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
