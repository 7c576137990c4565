"""The jobs that one stage has in flight, and the offsets that may be committed as they finish."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from kafka import TopicPartition

from resight.consumers.faults import HandedBack
from resight.consumers.jobs import Job

Partition = TypeVar("Partition", bound=Hashable)

MAX_WAITING = 10_000
"""So many jobs may wait for their files while later ones go on. Past this, the stage takes no more."""
Place = tuple[TopicPartition, int]


class OffsetTracker(Generic[Partition]):
    """Events finish in any order, and a partition is committed up to its first unfinished one."""

    def __init__(self) -> None:
        self._unfinished: dict[Partition, set[int]] = defaultdict(set)
        self._next: dict[Partition, int] = {}
        self._committed: dict[Partition, int] = {}

    def take(self, partition: Partition, offset: int) -> None:
        self._committed.setdefault(partition, offset)
        self._unfinished[partition].add(offset)
        self._next[partition] = offset + 1

    def pass_to(self, partition: Partition, position: int) -> None:
        """Note that every event before a position has been taken, so that it is committed even when idle.

        The group's offsets may have expired, or a transaction's marker may follow the last event. Either
        would show as a lag for good, and keep an autoscaler's workers running.
        """
        self._committed.setdefault(partition, -1)
        self._next[partition] = max(position, self._next.get(partition, 0))

    def holds(self, partition: Partition, offset: int) -> bool:
        return offset in self._unfinished[partition]

    def finish(self, partition: Partition, offset: int) -> None:
        self._unfinished[partition].discard(offset)

    def unfinished(self, partition: Partition) -> int:
        return len(self._unfinished[partition])

    def due(self) -> dict[Partition, int]:
        """Return the offsets to commit now."""
        safe = {each: min(self._unfinished[each], default=after) for each, after in self._next.items()}
        return {each: offset for each, offset in safe.items() if offset > self._committed[each]}

    def note_committed(self, offsets: dict[Partition, int]) -> None:
        self._committed |= offsets

    def forget(self, partitions: Iterable[Partition]) -> None:
        """Forget partitions that were taken away. Their next reader starts from the last commit."""
        for partition in partitions:
            for record in (self._unfinished, self._next, self._committed):
                record.pop(partition, None)


class WorkerPool:
    """Runs one stage's jobs on several threads. Only the polling thread calls it, and it never blocks."""

    def __init__(self, work: Callable[[Job], float | None], threads: int, name: str) -> None:
        """`work` returns None once a job is settled, or the seconds after which to try it again."""
        self.offsets: OffsetTracker[TopicPartition] = OffsetTracker()
        self._work = work
        self._capacity = 2 * threads  # each thread has its next job ready, so that none waits for a poll
        self._threads = ThreadPoolExecutor(threads, name)
        self._running: dict[Place, tuple[Job, Future[float | None]]] = {}
        self._waiting: dict[Place, tuple[Job, float]] = {}
        self._progress_at = time.monotonic()
        self._open = True

    def room(self) -> int:
        return max(0, self._capacity - len(self._running)) if len(self._waiting) < MAX_WAITING else 0

    def in_flight(self) -> int:
        return len(self._running) + len(self._waiting)

    def is_working(self) -> bool:
        return bool(self._running)

    def stalled_s(self) -> float:
        return time.monotonic() - self._progress_at if self._running else 0.0

    def take(self, place: Place, job: Job) -> None:
        self.offsets.take(*place)
        # After an outage, a partition may come back while its jobs are still here.
        if place not in self._running and place not in self._waiting:
            self._start(place, job)

    def update(self) -> None:
        """Note what has finished, drop what is no longer ours, and start what is due again."""
        now = time.monotonic()
        for place, (job, future) in list(self._running.items()):
            if not self.offsets.holds(*place):
                future.cancel()
            if not future.done():
                continue
            del self._running[place]
            if future.cancelled() or isinstance(future.exception(), HandedBack):
                continue
            self._progress_at = now
            if (pause_s := future.result()) is None:
                self.offsets.finish(*place)
            elif self._open:
                self._waiting[place] = job, now + pause_s
        for place, (job, due_at) in list(self._waiting.items()):
            if not self.offsets.holds(*place):
                del self._waiting[place]
            elif due_at <= now and len(self._running) < self._capacity:
                del self._waiting[place]
                self._start(place, job)

    def wind_down(self) -> None:
        """Start nothing more."""
        self._open = False
        self._waiting.clear()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _start(self, place: Place, job: Job) -> None:
        if not self._running:
            self._progress_at = time.monotonic()
        self._running[place] = job, self._threads.submit(self._work, job)
