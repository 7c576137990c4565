"""A signal is one way to match an entry. This module lists the signals, and holds what they share.

To add a kind of entry, give it a `Kind` in protos/resight/v1/moderation.proto, write a file here with a
class that implements `Signal`, and name that class in `SIGNALS`. A method of `EntryAdder`, in
../banks/adding.py, then makes such an entry's contents. Banks, trials, floods, allowlists, verdicts and the
audit treat all kinds alike.
"""

import pkgutil
from collections.abc import Callable, Iterator, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from resight.moderation.banks import entries
from resight.settings import Settings
from resight.storage.catalog import Catalog
from resight.storage.messages import AnalysedVideo
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import (
    KIND_CLASSIFIER,
    KIND_COPY,
    KIND_DESCRIPTION,
    KIND_HASH,
    KIND_OBJECT,
    KIND_SIGHTING,
    KIND_SOUND,
    KIND_TEXT,
    Evidence,
    Kind,
)
from resight.v1.stored_pb2 import EntryContents

SIGNALS = {
    KIND_COPY: "footage:FootageSignal",
    KIND_SIGHTING: "pictures:PictureSignal",
    KIND_OBJECT: "objects:ObjectSignal",
    KIND_SOUND: "sounds:SoundSignal",
    KIND_HASH: "listed_hashes:ListedHashSignal",
    KIND_TEXT: "text:TextSignal",
    KIND_DESCRIPTION: "descriptions:DescriptionSignal",
    KIND_CLASSIFIER: "classifiers:ClassifierSignal",
}
"""The module and class that match each kind of entry. A module is imported only once an entry needs it."""
ALSO_BY_FRAME_HASHES = (KIND_COPY, KIND_SIGHTING)
"""The kinds of entry of which a single frame is also found by its perceptual hash."""

_Hit = TypeVar("_Hit")
_Item = TypeVar("_Item")

Tick = Callable[[float], None]
"""A callback that is often given the share of the work that seems done. It raises to end the work."""


@dataclass(frozen=True, slots=True)
class Match:
    """The evidence of one entry in one revision of a stored video."""

    video_id: str
    revision: int
    evidence: Evidence


class Signal(Protocol):
    """One way to match an entry. It is made from the settings and the stores.

    It is safe to share between threads, and every call blocks.
    """

    def index(self, entry_id: str, contents: EntryContents) -> None:
        """Make an entry findable by `check`. Indexing it again must change nothing."""

    def check(self, video: AnalysedVideo) -> list[Evidence]:
        """Find every entry of this kind that an upload matches, in a time that the others hardly change."""

    def look_back(
        self, entry_id: str, contents: EntryContents, known: set[str], tick: Tick
    ) -> Iterator[Match]:
        """Yield each earlier upload that an entry matches, unless it is in `known`, and add it there."""

    def shown_in(self, allowed: EntryContents, entry_id: str) -> Evidence:
        """Find what the video of an allow bank shows of one entry, which may be nothing."""


def open_signal(kind: Kind.ValueType, settings: Settings, stores: Stores) -> Signal:
    signal: Signal = pkgutil.resolve_name(f"{__name__}.{SIGNALS[kind]}")(settings, stores)
    if kind not in ALSO_BY_FRAME_HASHES:
        return signal
    from resight.moderation.signals.frame_hashes import FrameHashSignal

    return FrameHashSignal(signal, kind, stores)


class EntryCache(Generic[_Item]):
    """Keeps an item in memory for each of some entries, in step with the catalog. Callers hold a lock."""

    def __init__(
        self, catalog: Catalog, read: Callable[[str, EntryContents], _Item], readers: int = 1
    ) -> None:
        self._catalog, self._read, self._readers = catalog, read, readers
        self.items: dict[str, _Item] = {}

    def follow(self, wanted: Set[str]) -> None:
        """Drop the entries that are not wanted, and read the new ones, except those marked as damaged.

        If one cannot be read, the others are kept before its error is raised.
        """
        self.items = {entry_id: item for entry_id, item in self.items.items() if entry_id in wanted}
        new = entries.matching_contents(self._catalog, wanted - self.items.keys())
        with ThreadPoolExecutor(self._readers, "entries") as pool:
            reads = {entry_id: pool.submit(self._read, entry_id, each) for entry_id, each in new.items()}
        self.items.update(
            (entry_id, read.result()) for entry_id, read in reads.items() if not read.exception()
        )
        for read in reads.values():
            read.result()


class Ranking(Generic[_Hit]):
    """The index's answers to one query, asked for ever deeper as the best ones are used up.

    So no number of matches can crowd another out, and passing over many costs no more than reading them.
    """

    def __init__(self, ask: Callable[[int], Sequence[_Hit]]) -> None:
        self._ask = ask
        self._hits: Sequence[_Hit] = ()
        self._asked = 0
        self._is_whole = False

    def best(self, count: int, is_wanted: Callable[[_Hit], bool]) -> Sequence[_Hit]:
        """Return the best hits that are wanted. One that is not wanted must never be wanted again."""
        while True:
            self._hits = list(filter(is_wanted, self._hits))
            if len(self._hits) >= count or self._is_whole:
                return self._hits[:count]
            self._asked = max(count, 2 * self._asked)
            self._hits = self._ask(self._asked)
            self._is_whole = len(self._hits) < self._asked


def share_after(rounds: float) -> float:
    """Estimate progress when the number of rounds is unknown: each counts for half of what is left."""
    return float(1 - 0.5**rounds)
