"""Videos, their analyses, major objects and chunks, matches, copies, and what the Kafka runner keeps."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, DateTime, Double, Integer, LargeBinary, SmallInteger, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "videos",
        Column("video_id", Text, primary_key=True),
        Column("newest_revision", BigInteger, nullable=False),
        Column("revision", BigInteger, nullable=False),
        Column("status", SmallInteger, nullable=False),
        Column("error", Text, nullable=False),
        Column("uri", Text, nullable=False, index=True),
        Column("stamp", Text, nullable=False),
        Column("sha256", Text, nullable=False, index=True),
        Column("uploader_id", Text),
        Column("uploaded_at", DateTime(timezone=True)),
        Column("arrived_at", DateTime(timezone=True)),
        Column("visibility", SmallInteger),
        Column("visibility_revision", BigInteger),
    )
    op.create_table(
        "analyses",
        Column("video_id", Text, primary_key=True),
        Column("features", LargeBinary, nullable=False),
    )
    op.create_table(
        "major_objects",
        Column("object_id", Text, primary_key=True),
        Column("video_id", Text, primary_key=True, index=True),
        Column("revision", BigInteger, nullable=False),
        Column("label", Text, nullable=False),
        Column("embeddings", LargeBinary, nullable=False),
    )
    op.create_table(
        "chunks",
        Column("chunk_id", Text, primary_key=True),
        Column("video_id", Text, nullable=False),
        Column("revision", BigInteger, nullable=False),
        Column("start_s", Double, nullable=False),
        Column("end_s", Double, nullable=False),
        Column("blob", Text, nullable=False),
        Column("offset", Integer, nullable=False),
        Column("size", Integer, nullable=False),
        Column("keyframes", LargeBinary, nullable=False),
    )
    op.create_index("ix_chunks_video_id_start_s", "chunks", ["video_id", "start_s"])
    op.create_table(
        "matches",
        Column("match_id", Text, primary_key=True),
        Column("video_id", Text, nullable=False, index=True),
        Column("object_id", Text, nullable=False),
        Column("label", Text, nullable=False),
        Column("other_video_id", Text, nullable=False, index=True),
        Column("other_object_id", Text, nullable=False),
        Column("other_label", Text, nullable=False),
        Column("score", Double, nullable=False),
    )
    op.create_table(
        "outlines",
        Column("video_id", Text, primary_key=True),
        Column("shots", LargeBinary, nullable=False),
    )
    op.create_table(
        "copies",
        Column("video_id", Text, primary_key=True),
        Column("other_video_id", Text, primary_key=True, index=True),
        Column("match_id", Text, nullable=False),
        Column("score", Double, nullable=False),
        Column("whole_sides", SmallInteger, nullable=False),
        Column("copy", LargeBinary, nullable=False),
    )
    op.create_table(
        "copy_groups",
        Column("video_id", Text, primary_key=True),
        Column("earliest_id", Text, nullable=False, index=True),
    )
    op.create_table(
        "dismissals",
        Column("video_id", Text, primary_key=True),
        Column("other_video_id", Text, primary_key=True, index=True),
    )
    op.create_table(
        "superseded",
        Column("video_id", Text, primary_key=True),
        Column("revision", BigInteger, primary_key=True, autoincrement=False),
    )
    op.create_table(
        "outbox",
        Column("sequence", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("topic", Text, nullable=False),
        Column("key", Text, nullable=False),
        Column("event", LargeBinary, nullable=False),
        Column("leased_until", Double, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table("flags", Column("name", Text, primary_key=True))
    op.create_table(
        "attempts",
        Column("event", Text, primary_key=True),
        Column("attempt", Text, primary_key=True),
        Column("alone", Boolean, nullable=False),
    )
    op.create_table(
        "signed_uris",
        Column("video_id", Text, primary_key=True),
        Column("revision", BigInteger, primary_key=True, autoincrement=False),
        Column("uri", Text, nullable=False),
    )
    op.create_table(
        "submissions",
        Column("video_id", Text, primary_key=True),
        Column("digest", Text, nullable=False),
    )
