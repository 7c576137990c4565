"""Keeps a damaged index from answering a lookup with nothing."""

from resight.errors import VectorIndexError
from resight.settings import Settings
from resight.storage.catalog import index_state
from resight.storage.catalog.index_state import Phase
from resight.storage.stores import Stores


def require_whole(kind: str, settings: Settings, stores: Stores, *, is_new_kind: bool = False) -> None:
    """Repair the index if a kind of collection has lost points. Raise if that takes more than a moment.

    With `is_new_kind`, an index that is older than its receipts lacks the points too.
    """
    from resight.storage.index import integrity

    collections, state = stores.index().collections, index_state.read(stores.catalog)
    is_known_lost = (state.generation > 0 or is_new_kind) and state.phase != Phase.WHOLE
    if is_known_lost or integrity.loss(collections, stores.catalog, kind=kind):
        from resight.damage.recovery import REPAIR_S
        from resight.moderation.screening import Screening

        repair = Screening(settings, stores).repair
        if repair.restore_videos(REPAIR_S).phase != Phase.WHOLE:
            raise VectorIndexError("index: it is being repaired: try again later, or run `resight reindex`")
