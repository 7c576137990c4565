"""Reports, appeals, and a review queue whose order need not be that of time."""

from alembic import op
from sqlalchemy import Column, Double, LargeBinary, Text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "open_reports",
        Column("video_id", Text, primary_key=True),
        Column("reports", LargeBinary, nullable=False),
    )
    op.create_table(
        "counted_reports",
        Column("video_id", Text, primary_key=True),
        Column("report_id", Text, primary_key=True),
    )
    op.add_column("verdicts", Column("appealed_from", Text))
    op.add_column("verdicts", Column("queue_rank", Double))
    op.execute("UPDATE verdicts SET queue_rank = opened_at WHERE opened_at IS NOT NULL")
    op.create_index("ix_verdicts_queue_rank", "verdicts", ["queue_rank", "video_id"])
