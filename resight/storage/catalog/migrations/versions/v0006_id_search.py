"""Videos' ids in the order of their bytes, whatever the database's collation."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_index("ix_videos_id_bytes", "videos", ["video_id"], postgresql_ops={"video_id": 'COLLATE "C"'})
