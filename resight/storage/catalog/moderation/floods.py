"""The review case of an entry that is held."""

from resight.storage.catalog import audit
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.moderation import jobs
from resight.storage.catalog.moderation.tables import entries
from resight.v1.moderation_pb2 import ENTRY_STATE_DISABLED, ENTRY_STATE_ENABLED, ENTRY_STATE_HELD, Entry

_OUTCOMES = {
    "confirm": {"state": ENTRY_STATE_ENABLED, "confirmed": True},
    "disable": {"state": ENTRY_STATE_DISABLED, "must_look_back": False},
}


def decide(catalog: Catalog, actor: str, entry: Entry, act: str, note: str) -> bool:
    """Confirm or disable an entry, or return False if it is no longer held."""
    still_held = (entries.c.entry_id == entry.entry_id) & (entries.c.state == ENTRY_STATE_HELD)
    with catalog.writing() as connection:
        if decided := bool(jobs.schedule(connection, still_held, **_OUTCOMES[act])):
            audit.add(connection, actor, f"entry.{act}", entry.entry_id, bank=entry.bank, note=note)
        return decided
