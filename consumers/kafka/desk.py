"""The jobs that one stage has in hand, and the threads that work on them."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from kafka import TopicPartition

from resight.consumers.jobs import Job
from resight.consumers.kafka.ledger import Ledger
from resight.consumers.retries import HandedBack

MAX_WAITING = 10_000
"""Jobs that may wait for their files while later ones go on. Past this, the stage takes no more."""

Place = tuple[TopicPartition, int]


class Desk:
    """Serves the thread that polls, and never blocks it."""

    def __init__(self, work: Callable[[Job], float | None], threads: int, name: str) -> None:
        """`work` returns None once a job is settled, or the seconds after which to try it again."""
        self.ledger: Ledger[TopicPartition] = Ledger()
        self._work = work
        self._capacity = 2 * threads  # each thread has its next job ready, so that none waits for a poll
        self._pool = ThreadPoolExecutor(threads, name)
        self._running: dict[Place, tuple[Job, Future[float | None]]] = {}
        self._waiting: dict[Place, tuple[Job, float]] = {}
        self._progress_at = time.monotonic()
        self._open = True

    def room(self) -> int:
        return max(0, self._capacity - len(self._running)) if len(self._waiting) < MAX_WAITING else 0

    def in_hand(self) -> int:
        return len(self._running) + len(self._waiting)

    def is_working(self) -> bool:
        return bool(self._running)

    def stalled_s(self) -> float:
        return time.monotonic() - self._progress_at if self._running else 0.0

    def take(self, place: Place, job: Job) -> None:
        self.ledger.take(*place)
        # After an outage, a partition may come back while its jobs are still here.
        if place not in self._running and place not in self._waiting:
            self._start(place, job)

    def tidy(self) -> None:
        """Note what has finished, drop what is no longer ours, and start what is due again."""
        now = time.monotonic()
        for place, (job, future) in list(self._running.items()):
            if not self.ledger.holds(*place):
                future.cancel()
            if not future.done():
                continue
            del self._running[place]
            if future.cancelled() or isinstance(future.exception(), HandedBack):
                continue
            self._progress_at = now
            if (pause_s := future.result()) is None:
                self.ledger.finish(*place)
            elif self._open:
                self._waiting[place] = job, now + pause_s
        for place, (job, due_at) in list(self._waiting.items()):
            if not self.ledger.holds(*place):
                del self._waiting[place]
            elif due_at <= now and len(self._running) < self._capacity:
                del self._waiting[place]
                self._start(place, job)

    def wind_down(self) -> None:
        """Start nothing more."""
        self._open = False
        self._waiting.clear()
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _start(self, place: Place, job: Job) -> None:
        if not self._running:
            self._progress_at = time.monotonic()
        self._running[place] = job, self._pool.submit(self._work, job)
