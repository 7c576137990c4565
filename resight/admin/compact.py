"""Clears the bytes that Edge and SQLite keep of what was deleted."""

from datetime import UTC, datetime, timedelta

from resight.moderation import holds
from resight.moderation.banks import entries
from resight.settings import Settings
from resight.storage import retained_blobs
from resight.storage.stores import Stores


def compact(settings: Settings, stores: Stores) -> list[str]:
    """Other processes may go on working. Return the stores that were left to their own servers.

    What was deleted before the call is in no file of the others once it returns.
    """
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


IN_THE_MAKING = timedelta(hours=1)
"""Blobs come before their row, so a folder that is younger may yet get one."""


def clear_leftovers(stores: Stores) -> None:
    blobs, catalog = stores.blobs, stores.catalog
    for folder_of, owners in (
        (retained_blobs.entry_folder, entries.all_ids),
        (retained_blobs.hold_folder, holds.all_ids),
    ):
        root = _parent(folder_of("any"))
        stored = {folder for folder in map(_parent, blobs.listing(root)) if _parent(folder) == root}
        for folder in stored - set(map(folder_of, owners(catalog))):
            if all(at < datetime.now(UTC) - IN_THE_MAKING for at in blobs.listing(folder).values()):
                retained_blobs.discard(blobs, folder)


def _parent(path: str) -> str:
    return path.rpartition("/")[0]
