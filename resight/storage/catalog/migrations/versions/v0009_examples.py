"""The examples that descriptions learn from."""

from alembic import op
from sqlalchemy import Boolean, Column, Double, LargeBinary, Text

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "examples",
        Column("entry_id", Text, primary_key=True),
        Column("example_id", Text, primary_key=True),
        Column("positive", Boolean, nullable=False),
        Column("video_id", Text, index=True),
        Column("time_s", Double, nullable=False),
        Column("name", Text, nullable=False),
        Column("added_by", Text, nullable=False),
        Column("added_at", Double, nullable=False),
        Column("vector", LargeBinary),
        Column("thumbnail", LargeBinary),
    )
