"""A job: one request on its way through a stage, with what its earlier tries have shown."""

import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select

from resight.consumers.faults import CrashesError, HandedBack, RetryPolicy
from resight.errors import EventError
from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.schema import attempts
from resight.v1.analysis_pb2 import Features, Shots, Tracklets
from resight.v1.match_pb2 import Matches
from resight.v1.upload_pb2 import Upload

STAGES = ("shots", "tracklets", "features", "matcher")

Analysis = Shots | Tracklets | Features
Result = Analysis | Matches | None
"""What a stage returns. None means that nothing is left to do."""
Step = Callable[[Any], Result]


@dataclass(slots=True)
class Job:
    position: str
    """Where the request lies, in a topic or in the inbox. It is the same after a restart."""
    stage: str
    message: Upload | Analysis
    received_ms: int
    refusal: EventError | None = None
    """Why the event could not be read. The message then holds as much of it as is known."""
    excerpt: bytes = b""
    """The start of such an event."""
    attempt: str = field(default_factory=lambda: uuid.uuid4().hex)
    unavailable_since: float | None = None
    """When its file was first found missing, by the monotonic clock."""
    suspected: bool = False
    """Whether some worker began it and never ended."""

    @property
    def upload(self) -> Upload:
        return self.message if isinstance(self.message, Upload) else self.message.upload


def _unended_attempts(catalog: Catalog, event: str, besides: str) -> list[bool]:
    """For each other attempt at an event, whether it was all that its worker had in hand."""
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


class PoisonMessageGuard:
    """One for the process. An event that a worker has died over is worked on with nothing else in hand."""

    def __init__(self, catalog: Catalog, max_crashes: int, stopping: threading.Event) -> None:
        self._catalog, self._max_crashes, self._stopping = catalog, max_crashes, stopping
        self._change = threading.Condition()
        self._at_work: dict[str, Job] = {}
        self._door = threading.Lock()

    @contextmanager
    def over(self, job: Job, retrying: RetryPolicy) -> Iterator[None]:
        """Block until the job may run, and record the attempt while it does. May raise CrashesError."""
        deaths = _unended_attempts(self._catalog, job.position, besides=job.attempt)
        job.suspected = bool(deaths)
        if sum(deaths) >= self._max_crashes:
            raise CrashesError(f"{sum(deaths)} workers died while this was all that they had in hand")
        with self._turn(job):
            if self._stopping.is_set():
                raise HandedBack
            _begin_attempt(self._catalog, job.position, job.attempt, alone=job.suspected)
            try:
                yield
            finally:
                retrying(lambda: _end_attempt(self._catalog, job.position, job.attempt))

    def close_case(self, job: Job) -> None:
        """Forget the deaths over an event that is settled."""
        if job.suspected:
            _end_attempt(self._catalog, job.position)

    def excuse_all(self) -> None:
        """Before leaving on purpose with work in hand."""
        for job in list(self._at_work.values()):
            _end_attempt(self._catalog, job.position, job.attempt)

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
