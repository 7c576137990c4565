"""Banks and their entries."""

import os
import threading
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from resight.operations import names, paging
from resight.operations.faults import NameTakenError, OvertakenError, RequestError, UnknownBankError
from resight.operations.moderation.texts import MAX_NAME, MAX_NOTE, bank_name, checked_text, unknown_bank
from resight.settings import Settings
from resight.storage.catalog import audit
from resight.storage.catalog.moderation import banks, changes, entries, evidence, jobs
from resight.storage.catalog.moderation.changes import Change
from resight.storage.keyframes import nearest_keyframe, read_keyframes
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import (
    ACTION_ALLOW,
    ACTION_BLOCK,
    ACTION_REVIEW,
    ENTRY_STATE_DISABLED,
    ENTRY_STATE_HELD,
    KIND_OBJECT,
    Action,
    Bank,
    Entry,
)

if TYPE_CHECKING:
    from resight.moderation.upkeep import Upkeep
    from resight.operations.moderation.adding import Adding

VIEW_SIDE = 640
MAX_PATH = 4096
_WAYS_TO_NAME: tuple[tuple[str, Callable[[str], str]], ...] = (
    ("entry_id", str),
    ("external_id", str),
    ("name", str),
    ("name", os.path.basename),
)
_PAST = {"entry.confirm": "confirmed", "entry.disable": "disabled", "entry.add": "added"}


class Banks:
    """Safe to share between threads. Every call may block.

    A change is recorded at once and leaves each entry a job, which brings the verdicts into line. `settle`
    does those jobs here and now, and `run` does them in the background of a service.
    """

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._settings, self._stores, self._catalog = settings, stores, stores.catalog

    def create(
        self, actor: str, name: str, action: Action.ValueType = ACTION_REVIEW, trial: bool = False
    ) -> Bank:
        bank = Bank(name=bank_name(name), action=_checked(action), trial=trial)
        if not banks.create(self._catalog, actor, bank):
            raise NameTakenError(f"there is a bank named {bank.name} already")
        return self.get(bank.name)

    def update(
        self, actor: str, name: str, action: Action.ValueType | None = None, trial: bool | None = None
    ) -> Bank:
        """Give a bank another action, or begin or end its trial."""
        bank = self.get(name)
        if action and (_checked(action) == ACTION_ALLOW) != (bank.action == ACTION_ALLOW):
            raise RequestError("an allow bank cannot become another kind, nor the other way: make a new bank")
        bank.action, bank.trial = action or bank.action, bank.trial if trial is None else trial
        banks.change(self._catalog, actor, bank)
        return bank

    def remove(self, actor: str, name: str) -> None:
        """With all its entries."""
        banks.remove(self._catalog, actor, self._known(name))

    def get(self, name: str) -> Bank:
        if not (found := banks.listed(self._catalog, bank_name(name))):
            raise unknown_bank(name)
        return found[0]

    def listed(self) -> list[Bank]:
        return banks.listed(self._catalog)

    @cached_property
    def add(self) -> "Adding":
        """The ways to add an entry: `add.file`, `add.picture`, `add.moment`, `add.video` and `add.object`."""
        from resight.operations.moderation.adding import Adding

        return Adding(self._settings, self._stores, self._upkeep)

    def entry(self, entry_id: str) -> Entry:
        if (entry := entries.by_id(self._catalog, checked_text(entry_id, "entry_id", MAX_NAME))) is None:
            raise UnknownBankError(f"no entry has the id {names.as_text(entry_id)}")
        return entry

    def entries(self, bank: str, after: str = "", limit: int = paging.DEFAULT_SIZE) -> list[Entry]:
        """In order of id."""
        return entries.page(self._catalog, self._known(bank), after, limit)

    def every_entry(self, bank: str) -> Iterator[Entry]:
        after = ""
        while page := self.entries(bank, after, paging.MAX_SIZE):
            yield from page
            after = page[-1].entry_id

    def find(self, bank: str, *typed: str, namesakes: bool = False) -> list[str]:
        """The ids of a bank's entries that have these ids, external ids, names or files' names.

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
        actor: str,
        change: Change,
        bank: str,
        entry_ids: Collection[str] | None = None,
        *,
        note: str = "",
        if_held: bool = False,
    ) -> list[str]:
        """Change some entries of a bank, or all. Return the ids of those that were not so already.

        `if_held` decides the case of a flood, which only the first to do so may. Then naming an entry that
        is not held raises OvertakenError, and changes none. So does confirming one that is disabled.
        """
        states = (ENTRY_STATE_HELD,) if if_held else jobs.MATCHING if change == "confirm" else ()
        note, bank = checked_text(note, "the note", MAX_NOTE), self._known(bank)
        changed, unfit = changes.make(self._catalog, actor, change, bank, entry_ids, states, note)
        if unfit:
            raise OvertakenError(f"{self._news(unfit[0])}, so nothing was changed")
        return changed

    def held(self, limit: int = paging.DEFAULT_SIZE) -> list[Entry]:
        """The entries that matched a flood. Each is one review case: confirm it, or disable it."""
        return entries.held(self._catalog, limit)

    def matched_videos(self, entry_id: str, after: str = "", limit: int = paging.DEFAULT_SIZE) -> list[str]:
        return evidence.videos_of(self._catalog, self.entry(entry_id).entry_id, after, limit)

    def frame(self, entry_id: str, time_s: float | None = None) -> bytes:
        """A JPEG: a picture, an object's largest view, or a video's keyframe at a time or else its middle."""
        entry = self.entry(entry_id)
        if (contents := entries.contents_of(self._catalog, entry_id)) is None:
            raise UnknownBankError(f"no entry has the id {entry_id}")
        if entry.kind == KIND_OBJECT:
            from resight.operations.thumbnails import thumbnail

            return thumbnail(contents, contents.objects[0].object_id, self._stores.blobs, VIEW_SIDE)
        keyframe = nearest_keyframe(contents, entry.duration_s / 2 if time_s is None else time_s)
        return next(read_keyframes(self._stores.blobs, [keyframe]))

    def unsettled(self) -> int:
        """How many entries have a job that is not done."""
        return jobs.count(self._catalog)

    def settle(
        self, entry_ids: Collection[str] | None = None, progress: Callable[[float], None] | None = None
    ) -> None:
        """Block until some entries, or all, have no job left. `progress` is given the share that is done."""
        self._upkeep.settle(entry_ids, progress)

    def run(self, stopping: threading.Event) -> None:
        """Do the jobs that any process leaves, until this one is stopping. Give it a thread."""
        self._upkeep.run(stopping)

    def close(self) -> None:
        if "add" in vars(self):
            self.add.close()

    def _known(self, name: str) -> str:
        """Unlike `get`, it counts no entries."""
        if banks.action_of(self._catalog, bank_name(name)) is None:
            raise unknown_bank(name)
        return bank_name(name)

    def _news(self, entry_id: str) -> str:
        entry = self.entry(entry_id)
        [last] = audit.read(
            self._catalog, subject=entry_id, actor="", oldest_first=False, after=None, limit=1
        )
        state = "disabled" if entry.state == ENTRY_STATE_DISABLED else "not held"
        did = _PAST.get(last.act, "changed")
        return f"the entry {entry.name} is {state}: {last.actor} has {did} it"

    @cached_property
    def _upkeep(self) -> "Upkeep":
        from resight.moderation.upkeep import Upkeep

        return Upkeep(self._settings, self._stores)


def _checked(action: Action.ValueType) -> Action.ValueType:
    if action not in (ACTION_ALLOW, ACTION_REVIEW, ACTION_BLOCK):
        raise RequestError("a bank's action is review, block or allow")
    return action
