"""Clears what was deleted from the data folder: orphaned blobs, and the bytes that Edge and SQLite keep."""

from datetime import UTC, datetime, timedelta

from resight.moderation import holds
from resight.moderation.banks import entries
from resight.settings import Settings
from resight.storage import retained_blobs
from resight.storage.stores import Stores

ORPHAN_AGE = timedelta(hours=1)
"""Blobs are written before their row, so a folder that is younger than this may yet get one."""


def compact(settings: Settings, stores: Stores) -> list[str]:
    """Compact the embedded stores, and return the names of those that were left to their own servers.

    Other processes may go on working. What was deleted before the call is in no embedded file after it.
    """
    _clear_orphaned_blobs(stores)
    stores.sweep()
    left = []
    if settings.index:
        left.append("index")
    else:
        stores.index().collections.compact()
    if stores.catalog.is_sqlite:
        stores.catalog.vacuum()
    else:
        left.append("catalog")
    return left


def _clear_orphaned_blobs(stores: Stores) -> None:
    """Remove the blobs of entries and holds whose making was cut short, to which no row leads."""
    blobs, catalog = stores.blobs, stores.catalog
    for folder_of, owners in (
        (retained_blobs.entry_folder, entries.all_ids),
        (retained_blobs.hold_folder, holds.all_ids),
    ):
        root = _parent(folder_of("any"))
        stored = {folder for folder in map(_parent, blobs.listing(root)) if _parent(folder) == root}
        for folder in stored - set(map(folder_of, owners(catalog))):
            if all(at < datetime.now(UTC) - ORPHAN_AGE for at in blobs.listing(folder).values()):
                retained_blobs.discard(blobs, folder)


def _parent(path: str) -> str:
    return path.rpartition("/")[0]
