"""The service that creates banks, and adds, finds and changes their entries."""

import os
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, get_args

from resight import identifiers, paging
from resight.errors import ConflictError, NameTakenError, RequestError, UnknownBankError
from resight.moderation.banks import bank_records, entries, jobs
from resight.moderation.texts import (
    MAX_NAME,
    MAX_NOTE,
    MAX_PATH,
    PICTURED,
    UNFILTERED,
    Change,
    Filter,
    Order,
    bank_name,
    checked_action,
    checked_actor,
    checked_text,
    unknown_bank,
)
from resight.moderation.verdicts import evidence
from resight.settings import Settings
from resight.storage.catalog import audit, moderation_schema
from resight.storage.packs import jpeg_at
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import (
    ACTION_ALLOW,
    ENTRY_STATE_DISABLED,
    ENTRY_STATE_HELD,
    KIND_OBJECT,
    Bank,
    Entry,
)

if TYPE_CHECKING:
    from resight.moderation.banks.adding import EntryAdder
    from resight.moderation.banks.job_worker import BankJobWorker
    from resight.moderation.hash_lists.service import HashLists

VIEW_SIDE = 640
_WAYS_TO_NAME: tuple[tuple[str, Callable[[str], str]], ...] = (
    ("entry_id", str),
    ("external_id", str),
    ("name", str),
    ("name", os.path.basename),
)
_PAST = {"entry.confirm": "confirmed", "entry.disable": "disabled", "entry.add": "added"}


class Banks:
    """Manages banks and their entries. It is safe to share between threads, and every call may block.

    A change is recorded at once and leaves each entry a job, which brings the verdicts into line. `settle`
    does those jobs here and now, and `run` does them in the background of a service.
    """

    def __init__(self, settings: Settings, stores: Stores, actor: str = "") -> None:
        self._settings, self._stores, self._catalog, self._actor = settings, stores, stores.catalog, actor

    def create(self, name: str, action: str = "review", *, trial: bool = False, actor: str = "") -> Bank:
        """`action` is "review", "block" or "allow"."""
        bank = Bank(name=bank_name(name), action=checked_action(action, "a bank's action"), trial=trial)
        if not bank_records.create(self._catalog, checked_actor(actor or self._actor), bank):
            raise NameTakenError(f"there is a bank named {bank.name} already")
        return self.get(bank.name)

    def update(
        self,
        name: str,
        action: str | None = None,
        trial: bool | None = None,
        version: int = 0,
        *,
        actor: str = "",
    ) -> Bank:
        """Give a bank another action, or begin or end its trial.

        Raises ConflictError if a version is given and the bank has another.
        """
        chosen = None if action is None else checked_action(action, "a bank's action")
        bank, actor = self.get(name), checked_actor(actor or self._actor)
        if chosen and (chosen == ACTION_ALLOW) != (bank.action == ACTION_ALLOW):
            raise RequestError("an allow bank cannot become another kind, nor the other way: make a new bank")
        changed = bank_records.change(self._catalog, actor, bank.name, chosen, trial, version)
        bank = self.get(name)
        if not changed:
            [last] = audit.read(self._catalog, subject=bank.name, nouns=["bank"], limit=1)
            raise ConflictError(
                f"{last.actor} has changed the bank {bank.name} since you saw it, so nothing was changed"
            )
        return bank

    def remove(self, name: str, *, actor: str = "") -> None:
        """Erase a bank with all its entries."""
        bank_records.remove(self._catalog, checked_actor(actor or self._actor), self._known(name))

    def get(self, name: str) -> Bank:
        if not (found := bank_records.listed(self._catalog, bank_name(name))):
            raise unknown_bank(name)
        return found[0]

    def listed(self) -> list[Bank]:
        return bank_records.listed(self._catalog)

    def names(self) -> list[str]:
        return bank_records.names(self._catalog)

    @cached_property
    def add(self) -> "EntryAdder":
        """Offer the ways to add an entry: `file`, `picture`, `moment`, `video` and `object`."""
        from resight.moderation.banks.adding import EntryAdder

        return EntryAdder(self._settings, self._stores, self._worker, self._actor)

    @cached_property
    def hash_lists(self) -> "HashLists":
        """Offer the import and export of lists of hashes."""
        from resight.moderation.hash_lists.service import HashLists

        return HashLists(self._stores, self._worker, self._actor)

    def entry(self, entry_id: str) -> Entry:
        if (entry := entries.by_id(self._catalog, checked_text(entry_id, "entry_id", MAX_NAME))) is None:
            raise UnknownBankError(f"no entry has the id {identifiers.as_text(entry_id)}")
        return entry

    def page(
        self, bank: str, order: Order = "id", containing: str = "", token: str = "", size: int = 0
    ) -> tuple[Sequence[Entry], str]:
        """Return some of a bank's entries, and the next page's token if there is one.

        `containing` keeps those that have it in their name or external id, or as their id.
        """
        if order not in get_args(Order):
            raise RequestError("entries are in order of id or name, or newest first")
        size, containing = paging.size_of(size), checked_text(containing, "the text to find", MAX_PATH)
        after = tuple(paging.read_token(token, float if order == "newest" else str, str)) if token else None
        found = entries.page(self._catalog, self._known(bank), order, containing, after, size + 1)
        page = paging.fitting([entry for _, entry in found[:size]])
        return page, paging.write_token(*found[len(page) - 1][0]) if len(page) < len(found) else ""

    def entries(self, bank: str, after: str = "", limit: int = paging.DEFAULT_SIZE) -> list[Entry]:
        """List the entries whose ids follow `after`, in order of id."""
        return [
            entry
            for _, entry in entries.page(self._catalog, self._known(bank), "id", "", (after, after), limit)
        ]

    def every_entry(self, bank: str, order: Order = "id", containing: str = "") -> Iterator[Entry]:
        return paging.every(partial(self.page, bank, order, containing))

    def find(self, bank: str, *typed: str, namesakes: bool = False) -> list[str]:
        """Return the ids of a bank's entries that have these ids, external ids, names or files' names.

        Files of different folders share names. So a name that several have is refused, unless `namesakes`.
        """
        bank, found = self._known(bank), dict[str, list[str]]()
        texts = [checked_text(each, "an entry", MAX_PATH) for each in typed]
        for field, spelling in _WAYS_TO_NAME:
            wanted = {text: spelling(text) for text in texts if text not in found and spelling(text)}
            known = entries.known_as(self._catalog, bank, field, set(wanted.values()))
            for text in filter(lambda text: wanted[text] in known, wanted):
                ids = found[text] = known[wanted[text]]
                if field == "name" and len(ids) > 1 and not namesakes:
                    raise RequestError(f"{len(ids):,} entries of {bank} are named {wanted[text]}: give an id")
        if unknown := [text for text in texts if text not in found]:
            raise UnknownBankError(f"the bank {bank} has no entry with the id or name {unknown[0]}")
        return list(dict.fromkeys(entry_id for text in texts for entry_id in found[text]))

    def change(
        self,
        change: Change,
        bank: str,
        entry_ids: Collection[str] | None = None,
        *,
        note: str = "",
        if_held: bool = False,
        actor: str = "",
    ) -> list[str]:
        """Change some entries of a bank, or all. Return the ids of those that were not so already.

        `if_held` decides the case of a flood, which only the first to do so may. Then naming an entry that
        is not suspended raises ConflictError, and changes none. So does confirming one that is disabled.
        """
        if change not in get_args(Change):
            raise RequestError("a change is enable, disable, confirm or remove")
        actor = checked_actor(actor or self._actor)
        states = (ENTRY_STATE_HELD,) if if_held else moderation_schema.MATCHING if change == "confirm" else ()
        note, bank = checked_text(note, "the note", MAX_NOTE), self._known(bank)
        changed, unfit = jobs.change_entries(self._catalog, actor, change, bank, entry_ids, states, note)
        if unfit:
            raise ConflictError(f"{self._news(unfit[0])}, so nothing was changed")
        return changed

    def held(self, limit: int = paging.DEFAULT_SIZE, only: Filter = UNFILTERED) -> list[Entry]:
        """List the entries that a flood has suspended. Each is one review case: confirm it, or disable it."""
        return (
            []
            if only.uploader_id
            else entries.suspended(self._catalog, limit, only.bank and bank_name(only.bank))
        )

    def matched_videos(self, entry_id: str, after: str = "", limit: int = paging.DEFAULT_SIZE) -> list[str]:
        return evidence.videos_of(self._catalog, self.entry(entry_id).entry_id, after, limit)

    def frame(self, entry_id: str, time_s: float | None = None) -> bytes:
        """Return a JPEG of a picture, an object's largest view, or a video at a time or else its middle."""
        entry = self.entry(entry_id)
        if (contents := entries.contents_of(self._catalog, entry_id)) is None:
            raise UnknownBankError(f"no entry has the id {entry_id}")
        if entry.kind not in PICTURED:
            raise RequestError(f"the entry {entry.name} has no picture")
        if entry.kind == KIND_OBJECT:
            from resight.rendering.thumbnails import thumbnail

            return thumbnail(contents, contents.objects[0].object_id, self._stores.blobs, VIEW_SIDE)
        return jpeg_at(self._stores.blobs, contents, entry.duration_s / 2 if time_s is None else time_s)

    def unsettled(self) -> int:
        """Count the entries, and the batches of hashes, whose job is not done."""
        from resight.moderation.hash_lists import batches

        return jobs.count(self._catalog) + batches.count_jobs(self._catalog)

    def settle(
        self, entry_ids: Collection[str] | None = None, progress: Callable[[float], None] | None = None
    ) -> None:
        """Block until some entries, or all, have no job left. `progress` is given the share that is done."""
        self._worker.settle(entry_ids, progress)

    def settle_bank(self, name: str, progress: Callable[[float], None] | None = None) -> None:
        """Block until the entries of one bank, which may just have been removed, have no job left."""
        self._worker.settle_bank(bank_name(name), progress)

    def settle_learning(self) -> None:
        """Block until the undecided verdicts agree with what the descriptions have learnt or unlearnt."""
        if entry_ids := jobs.unlearnt(self._catalog):
            self.settle(entry_ids)

    def run(self, stopping: threading.Event) -> None:
        """Do the jobs that any process leaves, until this one is stopping. Give it a thread."""
        self._worker.run(stopping)

    def close(self) -> None:
        if "add" in vars(self):
            self.add.close()

    def _known(self, name: str) -> str:
        """Return the name of a bank that exists. Unlike `get`, it counts no entries."""
        bank_records.action_of(self._catalog, name)
        return bank_name(name)

    def _news(self, entry_id: str) -> str:
        entry = self.entry(entry_id)
        state = "disabled" if entry.state == ENTRY_STATE_DISABLED else "not held"
        records = audit.read(
            self._catalog, subject=entry_id, nouns=["entry"], limit=1
        )  # a hash may have none
        causes = (f": {last.actor} has {_PAST.get(last.act, 'changed')} it" for last in records)
        return f"the entry {entry.name} is {state}{next(causes, '')}"

    @cached_property
    def _worker(self) -> "BankJobWorker":
        from resight.moderation.banks.job_worker import BankJobWorker

        return BankJobWorker(self._settings, self._stores)
