"""Clears the blobs of entries and holds whose making was cut short, which no row leads to."""

from datetime import UTC, datetime, timedelta

from resight.moderation.banks import entries
from resight.moderation.holds import hold_records
from resight.storage import keepsakes
from resight.storage.stores import Stores

IN_THE_MAKING = timedelta(hours=1)
"""Blobs come before their row, so a folder that is younger may yet get one."""


def clear_leftovers(stores: Stores) -> None:
    blobs, catalog = stores.blobs, stores.catalog
    for folder_of, owners in (
        (keepsakes.entry_folder, entries.all_ids),
        (keepsakes.hold_folder, hold_records.all_ids),
    ):
        root = _parent(folder_of("any"))
        stored = {folder for folder in map(_parent, blobs.listing(root)) if _parent(folder) == root}
        for folder in stored - set(map(folder_of, owners(catalog))):
            if all(at < datetime.now(UTC) - IN_THE_MAKING for at in blobs.listing(folder).values()):
                keepsakes.discard(blobs, folder)


def _parent(path: str) -> str:
    return path.rpartition("/")[0]
