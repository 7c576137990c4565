"""Decides the case of a held entry. Unlike `Banks.change`, only the first of two decisions holds."""

from typing import Literal

from resight.operations.faults import OvertakenError
from resight.operations.moderation.texts import MAX_NOTE, checked_text
from resight.storage.catalog import Catalog
from resight.storage.catalog.moderation import floods
from resight.v1.moderation_pb2 import Entry


def decide_flood(
    catalog: Catalog, actor: str, entry: Entry, change: Literal["confirm", "disable"], note: str
) -> None:
    if not floods.decide(catalog, actor, entry, change, checked_text(note, "the note", MAX_NOTE)):
        raise OvertakenError(
            f"the entry {entry.name} has already been decided, so nothing was changed: the audit says by whom"
        )
