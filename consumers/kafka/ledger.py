"""Which offsets may be committed, when a partition's events finish in any order."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

Partition = TypeVar("Partition", bound=Hashable)


class Ledger(Generic[Partition]):
    """A partition is committed up to its first unfinished event."""

    def __init__(self) -> None:
        self._unfinished: dict[Partition, set[int]] = defaultdict(set)
        self._next: dict[Partition, int] = {}
        self._committed: dict[Partition, int] = {}

    def take(self, partition: Partition, offset: int) -> None:
        self._committed.setdefault(partition, offset)
        self._unfinished[partition].add(offset)
        self._next[partition] = offset + 1

    def holds(self, partition: Partition, offset: int) -> bool:
        return offset in self._unfinished[partition]

    def finish(self, partition: Partition, offset: int) -> None:
        self._unfinished[partition].discard(offset)

    def unfinished(self, partition: Partition) -> int:
        return len(self._unfinished[partition])

    def due(self) -> dict[Partition, int]:
        """The offsets to commit now."""
        safe = {each: min(self._unfinished[each], default=after) for each, after in self._next.items()}
        return {each: offset for each, offset in safe.items() if offset > self._committed[each]}

    def note_committed(self, offsets: dict[Partition, int]) -> None:
        self._committed |= offsets

    def forget(self, partitions: Iterable[Partition]) -> None:
        """For partitions that were taken away. Their next reader starts from the last commit."""
        for partition in partitions:
            for record in (self._unfinished, self._next, self._committed):
                record.pop(partition, None)
