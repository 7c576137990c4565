"""What the matchers of the three kinds of entry have in common."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from resight.storage.messages import AnalysedVideo
from resight.v1.moderation_pb2 import Evidence
from resight.v1.stored_pb2 import EntryContents

_Hit = TypeVar("_Hit")
_Found = TypeVar("_Found")

Query = tuple[Callable[[int], Sequence[str]], int]
"""What gives so many entries' ids, best first, and how many of those deserve a look."""
Tick = Callable[[float], None]
"""Is told, often, the share of the work that seems done. It raises to end the work."""


@dataclass(frozen=True, slots=True)
class Match:
    video_id: str
    revision: int
    evidence: Evidence


class Signal(Protocol):
    """Safe to share between threads. Every call blocks."""

    def index(self, entry_id: str, contents: EntryContents) -> None: ...

    def check(self, video: AnalysedVideo) -> list[Evidence]:
        """Every entry of this kind that a stored video matches, in a time that the others hardly change."""

    def look_back(
        self, entry_id: str, contents: EntryContents, known: set[str], tick: Tick
    ) -> Iterator[Match]:
        """Every stored video that an entry matches, but those `known`, which it adds to."""

    def shown_in(self, allowed: EntryContents, entry_id: str) -> Evidence:
        """What the video of an allow bank shows of one entry, which may be nothing."""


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
        """A hit that is not wanted must never be wanted again."""
        while True:
            self._hits = list(filter(is_wanted, self._hits))
            if len(self._hits) >= count or self._is_whole:
                return self._hits[:count]
            self._asked = max(count, 2 * self._asked)
            self._hits = self._ask(self._asked)
            self._is_whole = len(self._hits) < self._asked


def matching_entries(queries: Sequence[Query], verify: Callable[[str], _Found | None]) -> dict[str, _Found]:
    """Verify the best entries of each query. One that matches gives up its place, and so hides no other."""
    rankings = [(Ranking(ask), count) for ask, count in queries]
    tried: set[str] = set()
    matched: dict[str, _Found] = {}
    while True:
        best = (ranking.best(count, lambda entry_id: entry_id not in matched) for ranking, count in rankings)
        if not (proposed := set[str]().union(*best) - tried):
            return matched
        tried |= proposed
        matched.update((entry_id, found) for entry_id in sorted(proposed) if (found := verify(entry_id)))


def share_after(rounds: float) -> float:
    """For work that goes on until a round finds nothing: each is taken for half of what is left."""
    return float(1 - 0.5**rounds)
