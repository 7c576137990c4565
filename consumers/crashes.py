"""Finds out which event kills workers, without blaming those that were in hand beside it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from resight.consumers import attempts
from resight.consumers.blame import CrashesError
from resight.consumers.jobs import Job
from resight.consumers.retries import HandedBack, RetryPolicy
from resight.storage.catalog import Catalog


class CrashGuard:
    """One for the process. An event that a worker has died over is worked on with nothing else in hand."""

    def __init__(self, catalog: Catalog, max_crashes: int, stopping: threading.Event) -> None:
        self._catalog, self._max_crashes, self._stopping = catalog, max_crashes, stopping
        self._change = threading.Condition()
        self._at_work: dict[str, Job] = {}
        self._door = threading.Lock()

    @contextmanager
    def over(self, job: Job, retrying: RetryPolicy) -> Iterator[None]:
        """Block until the job may run, and record the attempt while it does. May raise CrashesError."""
        deaths = attempts.unended(self._catalog, job.position, besides=job.attempt)
        job.suspected = bool(deaths)
        if sum(deaths) >= self._max_crashes:
            raise CrashesError(f"{sum(deaths)} workers died while this was all that they had in hand")
        with self._turn(job):
            if self._stopping.is_set():
                raise HandedBack
            attempts.begin(self._catalog, job.position, job.attempt, alone=job.suspected)
            try:
                yield
            finally:
                retrying(lambda: attempts.end(self._catalog, job.position, job.attempt))

    def close_case(self, job: Job) -> None:
        """Forget the deaths over an event that is settled."""
        if job.suspected:
            attempts.end(self._catalog, job.position)

    def excuse_all(self) -> None:
        """Before leaving on purpose with work in hand."""
        for job in list(self._at_work.values()):
            attempts.end(self._catalog, job.position, job.attempt)

    @contextmanager
    def _turn(self, job: Job) -> Iterator[None]:
        def may_enter() -> bool:
            others = self._at_work.values()
            return not others if job.suspected else not any(other.suspected for other in others)

        # Whoever waits holds the door, so that a stream of other jobs cannot starve a suspect.
        with self._door, self._change:
            self._change.wait_for(may_enter)
            self._at_work[job.attempt] = job
        try:
            yield
        finally:
            with self._change:
                del self._at_work[job.attempt]
                self._change.notify_all()
