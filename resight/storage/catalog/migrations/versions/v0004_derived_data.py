"""What is derived from a video's keyframes on demand, such as the text that they show."""

from alembic import op
from sqlalchemy import BigInteger, Column, Index, LargeBinary, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "derived_data",
        Column("name", Text, primary_key=True),
        Column("video_id", Text, primary_key=True, index=True),
        Column("revision", BigInteger, nullable=False),
        Column("source", Text, nullable=False),
        Column("content", LargeBinary, nullable=False),
        Index("ix_derived_data_source_name", "source", "name"),
    )
