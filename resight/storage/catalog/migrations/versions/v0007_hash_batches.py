"""The batches in which imported hashes are matched."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, LargeBinary, Text

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "hash_batches",
        Column("batch_id", Text, primary_key=True),
        Column("changes", BigInteger, nullable=False),
        Column("due_at", Double, index=True),
        Column("records", LargeBinary, nullable=False),
    )
