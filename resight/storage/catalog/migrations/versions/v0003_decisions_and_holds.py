"""Decisions that name their action, and holds that belong to a video's bytes."""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    pass
