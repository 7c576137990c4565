"""The videos that share a group of copies."""

from collections.abc import Iterable

from sqlalchemy import select

from resight.storage.catalog.batches import IDS, rows_for
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.schema import copy_groups

_GROUPS = select(copy_groups.c.earliest_id).where(copy_groups.c.video_id.in_(IDS))
_FELLOWS = select(copy_groups.c.video_id).where(copy_groups.c.earliest_id.in_(_GROUPS.scalar_subquery()))


def fellows_of(catalog: Catalog, video_ids: Iterable[str]) -> set[str]:
    """Every video that is in a group with one of these."""
    return {row.video_id for row in rows_for(catalog, _FELLOWS, video_ids)}
