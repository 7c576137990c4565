"""Finds the entries whose blobs are damaged, before an upload needs them."""

from collections import defaultdict

from resight.damage import marks
from resight.damage.blobs import cut_short, damage_in, set_aside
from resight.errors import DamagedBlobError
from resight.moderation.banks import entries
from resight.storage.blobs import ENTRIES
from resight.storage.keepsakes import entry_folder
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import KIND_SIGHTING


def damage_in_entry(entry_id: str, stores: Stores) -> DamagedBlobError | None:
    """Read all of an entry's blobs, and give the first fault."""
    entry = entries.by_id(stores.catalog, entry_id)
    if entry is None or (contents := marks.stored_contents(stores.catalog, entry_id)) is None:
        return None
    if entry.kind == KIND_SIGHTING and not contents.chunks:  # resight 0.1 gave its points no place
        from resight.moderation.signals.pictures.examples import read_points

        try:
            read_points(entry_id, contents, stores.blobs)
        except DamagedBlobError as error:
            return error
    return damage_in(contents, stores.blobs)


class EntryWatch:
    """Compares the entries with a listing of their blobs, so that it reads only those that have changed."""

    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._seen: dict[str, dict[str, int]] = {}

    def __call__(self) -> None:
        """Set damaged entries aside, and take back those whose blob has been put back. Blocks."""
        catalog, blobs = self._stores.catalog, self._stores.blobs
        for entry_id in marks.marked_entries(catalog):
            if damage_in_entry(entry_id, self._stores) is None:
                marks.unmark_entry(catalog, entry_id)
        if not (entry_ids := entries.all_ids(catalog)):
            return
        listed: dict[str, dict[str, int]] = defaultdict(dict)
        for path, size in blobs.sizes(ENTRIES).items():
            listed[path.rpartition("/")[0]][path] = size
        now = {entry_id: listed[entry_folder(entry_id)] for entry_id in entry_ids}
        for entry_id, sizes in now.items():
            if self._is_suspect(entry_id, sizes) and (error := damage_in_entry(entry_id, self._stores)):
                set_aside(self._stores, error)
        self._seen = now

    def _is_suspect(self, entry_id: str, sizes: dict[str, int]) -> bool:
        if (seen := self._seen.get(entry_id)) is not None:
            return sizes != seen
        contents = entries.contents_of(self._stores.catalog, entry_id)
        return contents is not None and bool(cut_short(contents, lambda path: sizes.get(path, 0)))
