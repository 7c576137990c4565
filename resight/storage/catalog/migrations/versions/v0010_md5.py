"""The MD5 digest of each upload, by which a hash list finds even a file that cannot be decoded."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("videos", Column("md5", Text))
