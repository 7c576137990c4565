"""Finds the jobs that kill their workers, by recording each attempt in the catalog while it runs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import select

from resight.consumers.faults import CrashesError, HandedBack, RetryPolicy
from resight.consumers.jobs import Job
from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.schema import attempts


class PoisonMessageGuard:
    """Finds the event that kills workers, without blaming those that were in flight beside it.

    An attempt that was begun and never ended is a death, after which the event runs alone. A process has
    one guard.
    """

    def __init__(self, catalog: Catalog, max_crashes: int, stopping: threading.Event) -> None:
        self._catalog, self._max_crashes, self._stopping = catalog, max_crashes, stopping
        self._change = threading.Condition()
        self._in_flight: dict[str, Job] = {}
        self._admission_lock = threading.Lock()

    @contextmanager
    def attempt(self, job: Job, retrying: RetryPolicy) -> Iterator[None]:
        """Block until the job may run, and record the attempt while it does. May raise CrashesError."""
        deaths = _unended_attempts(self._catalog, job.position, besides=job.attempt)
        job.suspected = bool(deaths)
        if sum(deaths) >= self._max_crashes:
            raise CrashesError(f"{sum(deaths)} workers died while this was their only job")
        with self._admitted(job):
            if self._stopping.is_set():
                raise HandedBack
            _begin_attempt(self._catalog, job.position, job.attempt, alone=job.suspected)
            try:
                yield
            finally:
                retrying(lambda: _end_attempt(self._catalog, job.position, job.attempt))

    def forget(self, job: Job) -> None:
        """Forget the deaths over an event that is settled."""
        if job.suspected:
            _end_attempt(self._catalog, job.position)

    def end_attempts(self) -> None:
        """Call this before leaving on purpose, so that the jobs in flight are not suspected."""
        for job in list(self._in_flight.values()):
            _end_attempt(self._catalog, job.position, job.attempt)

    @contextmanager
    def _admitted(self, job: Job) -> Iterator[None]:
        def may_enter() -> bool:
            others = self._in_flight.values()
            return not others if job.suspected else not any(other.suspected for other in others)

        # Whoever waits holds the lock, so that a stream of other jobs cannot starve a suspect.
        with self._admission_lock, self._change:
            self._change.wait_for(may_enter)
            self._in_flight[job.attempt] = job
        try:
            yield
        finally:
            with self._change:
                del self._in_flight[job.attempt]
                self._change.notify_all()


def _unended_attempts(catalog: Catalog, event: str, besides: str) -> list[bool]:
    """Say, for each other attempt at an event, whether it was the only job of its worker."""
    query = select(attempts.c.alone).where(attempts.c.event == event, attempts.c.attempt != besides)
    with catalog.reading() as connection:
        return list(connection.scalars(query))


def _begin_attempt(catalog: Catalog, event: str, attempt: str, alone: bool) -> None:
    with catalog.writing() as connection:
        row = {"event": event, "attempt": attempt, "alone": alone}
        connection.execute(insert_new(connection, attempts), row)


def _end_attempt(catalog: Catalog, event: str, attempt: str | None = None) -> None:
    """End one attempt or, for an event that is settled, all of them."""
    statement = attempts.delete().where(attempts.c.event == event)
    with catalog.writing() as connection:
        connection.execute(statement.where(attempts.c.attempt == attempt) if attempt else statement)
