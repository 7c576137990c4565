"""Clears the bytes that Edge and SQLite keep of what was deleted."""

from resight.settings import Settings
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
