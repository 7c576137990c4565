"""Writes the points of banks' entries again, for `resight reindex`."""

from collections.abc import Callable, Iterator, Sequence

from resight.damage import marks
from resight.damage.blobs import damage_in_entry, set_aside
from resight.moderation.banks import entries
from resight.moderation.banks.job_worker import BankJobWorker
from resight.settings import Settings
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Embedding
from resight.v1.stored_pb2 import EntryContents

ENTRIES_PER_PAGE = 200

Embed = Callable[[EntryContents, Sequence[str]], dict[str, list[Embedding]]]
"""Describes some objects of an analysis with the model that the settings name."""


def restore_entries(
    settings: Settings, stores: Stores, upkeep: BankJobWorker, embed: Embed, after: str
) -> Iterator[tuple[str, int]]:
    """A step of `reindex`. An object of another model is described anew, and looks back again."""
    catalog = stores.catalog
    while page := entries.matching_after(catalog, after, ENTRIES_PER_PAGE):
        for entry_id, kind in page:
            if error := damage_in_entry(entry_id, stores):
                set_aside(stores, error)
                continue
            marks.unmark_entry(catalog, entry_id)
            if (contents := entries.contents_of(catalog, entry_id)) is None:
                continue
            if any(each.model_id != settings.reid.model_id for each in contents.embeddings):
                object_id = contents.objects[0].object_id
                contents.ClearField("embeddings")
                contents.embeddings.extend(embed(contents, [object_id])[object_id])
                entries.set_contents(catalog, entry_id, contents)
                upkeep.settle([entry_id])
            elif entries.matching_contents(catalog, [entry_id]):
                upkeep.screening.repair.index_entry(entry_id, kind)
        after = page[-1][0]
        yield after, len(page)
