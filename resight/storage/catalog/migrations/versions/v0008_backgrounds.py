"""The objects' backgrounds, and the pairs that are scored again when those change.

Both tables start empty: earlier matches stand as they are, until their videos are matched again.
"""

from alembic import op
from sqlalchemy import Boolean, Column, Double, LargeBinary, Text

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "near_pairs",
        Column("match_id", Text, primary_key=True),
        Column("video_id", Text, nullable=False, index=True),
        Column("object_id", Text, nullable=False),
        Column("label", Text, nullable=False),
        Column("other_video_id", Text, nullable=False, index=True),
        Column("other_object_id", Text, nullable=False),
        Column("other_label", Text, nullable=False),
        Column("distance", Double, nullable=False),
        Column("by_face", Boolean, nullable=False),
    )
    op.create_table(
        "backgrounds",
        Column("video_id", Text, primary_key=True),
        Column("object_id", Text, primary_key=True),
        Column("neighbours", LargeBinary, nullable=False),
        Column("scale", Double, nullable=False),
        Column("ceiling", Double, nullable=False),
    )
