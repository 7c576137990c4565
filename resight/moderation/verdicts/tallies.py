"""Counts of verdicts, for the metrics."""

from sqlalchemy import func, select

from resight.storage.catalog.database import Catalog
from resight.storage.catalog.moderation_schema import verdicts
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK, ACTION_REVIEW, Action


def changed_since(catalog: Catalog, time_s: float) -> dict[Action.ValueType, int]:
    """By present action. Each count reads one stretch of an index."""
    recent = select(func.count()).where(verdicts.c.changed_at > time_s)
    with catalog.reading() as connection:
        return {
            action: connection.execute(recent.where(verdicts.c.action == action)).scalar_one()
            for action in (ACTION_ALLOW, ACTION_REVIEW, ACTION_BLOCK)
        }
