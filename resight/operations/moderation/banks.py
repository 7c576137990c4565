"""Banks and their entries."""

import threading
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from resight.operations import names, paging
from resight.operations.faults import NameTakenError, RequestError, UnknownBankError
from resight.operations.moderation.texts import MAX_NAME, bank_name, checked_text
from resight.settings import Settings
from resight.storage.catalog.moderation import banks, entries, evidence, jobs
from resight.storage.keyframes import nearest_keyframe, read_keyframes
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import (
    ACTION_ALLOW,
    ACTION_BLOCK,
    ACTION_REVIEW,
    KIND_OBJECT,
    Action,
    Bank,
    Entry,
)

if TYPE_CHECKING:
    from resight.moderation.upkeep import Upkeep
    from resight.operations.moderation.adding import Adding

Change = Literal["enable", "disable", "confirm", "remove"]
VIEW_SIDE = 640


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
        banks.remove(self._catalog, actor, self.get(name).name)

    def get(self, name: str) -> Bank:
        if not (found := banks.listed(self._catalog, bank_name(name))):
            raise UnknownBankError(f"no bank has the name {names.as_text(name)}")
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
        return entries.page(self._catalog, self.get(bank).name, after, limit)

    def every_entry(self, bank: str) -> Iterator[Entry]:
        after = ""
        while page := self.entries(bank, after, paging.MAX_SIZE):
            yield from page
            after = page[-1].entry_id

    def find(self, bank: str, typed: str) -> list[str]:
        """The ids of a bank's entries that have this id, this external id, or this name or file's name."""
        name, text = self.get(bank).name, checked_text(typed, "an entry", 4096)
        for spelling in filter(None, (text, Path(text).name)):
            if found := entries.known_as(self._catalog, name, spelling):
                return found
        raise UnknownBankError(f"the bank {name} has no entry with the id or name {text}")

    def change(
        self, actor: str, change: Change, bank: str, entry_ids: Collection[str] | None = None
    ) -> list[str]:
        """Change some entries of a bank, or all. Return the ids of those that were not so already."""
        return entries.change(self._catalog, actor, change, self.get(bank).name, entry_ids)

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

    @cached_property
    def _upkeep(self) -> "Upkeep":
        from resight.moderation.upkeep import Upkeep

        return Upkeep(self._settings, self._stores)


def _checked(action: Action.ValueType) -> Action.ValueType:
    if action not in (ACTION_ALLOW, ACTION_REVIEW, ACTION_BLOCK):
        raise RequestError("a bank's action is review, block or allow")
    return action
