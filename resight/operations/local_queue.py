"""Processes submissions in this process. They wait in the inbox, and so resume after a restart."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from resight import logs
from resight.consumers.kafka.crashes import CrashWatch
from resight.consumers.kafka.intake import Job
from resight.consumers.kafka.patience import HandedBack, Patience
from resight.errors import ResightError, StoreError
from resight.operations.faults import BusyError
from resight.operations.meter import Meter, start_series
from resight.pipeline import Pipeline, capacity
from resight.settings import Settings
from resight.storage.catalog import revisions
from resight.storage.fetching import FetchError
from resight.storage.inbox import Inbox
from resight.storage.stores import Stores
from resight.v1.upload_pb2 import Upload

logger = logging.getLogger(__name__)

FIRST_PAUSE_S = 0.5


@dataclass(slots=True, eq=False)
class _Submission:
    ticket: str
    upload: Upload
    meter: Meter = field(default_factory=Meter)
    due: float = 0
    pause_s: float = FIRST_PAUSE_S
    job: Job = field(init=False)

    def __post_init__(self) -> None:
        self.job = Job(f"inbox/{self.ticket}", b"", 0, self.upload)


class LocalQueue:
    """A fault of our own is retried for as long as it lasts, and a missing file for a while.

    A submission that waits to be tried again holds no worker. One that keeps killing the process fails.
    """

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._settings = settings
        self._stores = stores
        self._inbox = Inbox(stores.blobs)
        self._waiting = [_Submission(*each) for each in self._inbox.requests().items()]
        self._unfinished = len(self._waiting)
        self._in_hand: dict[Future[None], _Submission] = {}
        self._closing = False
        self._changed = threading.Condition()
        self._abandoned = threading.Event()
        self._crashes = CrashWatch(stores.catalog, settings.consumer.max_crashes, self._abandoned)
        self._patiently = Patience("shots", settings.consumer.max_backoff_s, self._abandoned)
        if self._waiting:
            logger.info("Resuming %d submissions.", len(self._waiting))
        start_series()
        with suppress(StoreError):  # started by the pipeline, the index would give way to lookups too
            stores.index()
        self._pipeline = Pipeline(settings, stores, in_background=True)
        self._thread = threading.Thread(target=self._run, name="queue", daemon=True)
        self._thread.start()

    def check_room(self) -> None:
        if self._unfinished >= self._settings.api.queue:
            raise BusyError(f"{self._unfinished} submissions are unfinished (api.queue): try again later")

    def put(self, upload: Upload, file: Path | None) -> None:
        with self._changed:
            self.check_room()
            self._unfinished += 1
        try:
            ticket = self._inbox.add(upload, file)
        except BaseException:
            self._free_a_place()
            raise
        self._add(_Submission(ticket, upload))

    def forget(self, deletion: Upload) -> None:
        def is_overtaken(upload: Upload) -> bool:
            return upload.video_id == deletion.video_id and upload.revision <= deletion.revision

        with self._changed:
            overtaken = [each for each in self._waiting if is_overtaken(each.upload)]
            self._waiting = [each for each in self._waiting if not is_overtaken(each.upload)]
        for submission in overtaken:
            self._settle(submission, None)

    def is_alive(self) -> bool:
        return self._thread.is_alive() or self._closing

    def close(self, drain_s: float) -> None:
        """Start nothing more, and give the videos in hand `drain_s` to finish."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(drain_s)
        self._abandoned.set()
        self._pipeline.abandon()
        with suppress(StoreError):
            self._crashes.excuse_all()

    def _run(self) -> None:
        while self._in_hand or not self._closing:
            for future in self._start_and_wait():
                self._settle(self._in_hand.pop(future), future)

    def _start_and_wait(self) -> list[Future[None]]:
        """Start what is due and has room. Return the work that has ended, after a wait if there is none."""
        with self._changed:
            room = 0 if self._closing else capacity(self._settings) - len(self._in_hand)
            now = time.monotonic()
            for submission in [each for each in self._waiting if each.due <= now][:room]:
                self._waiting.remove(submission)
                future = self._pipeline.submit(submission.upload, run=partial(self._run_stage, submission))
                self._in_hand[future] = submission
                future.add_done_callback(self._wake)
            ended = [future for future in self._in_hand if future.done()]
            if not ended and (self._in_hand or not self._closing):
                pauses = (each.due - now for each in self._waiting if each.due > now)
                self._changed.wait(min(pauses, default=None))
            return ended

    def _run_stage(
        self, submission: _Submission, stage: str, step: Callable[[Any], Any], message: Any
    ) -> Any:
        def watched(message: Any) -> Any:
            with self._crashes.over(submission.job, self._patiently):
                return step(message)

        return submission.meter(stage, watched, message)

    def _settle(self, submission: _Submission, work: Future[None] | None) -> None:
        with logs.about(video_id=submission.upload.video_id):
            try:
                if work:
                    self._conclude(submission, work)
                self._inbox.remove(submission.ticket)
                self._crashes.close_case(submission.job)
            except (Exception, HandedBack) as error:
                if not self._closing:
                    submission.meter.retried(error)
                    unforeseen = not isinstance(error, ResightError)
                    logger.warning("Trying again in %g s: %s", submission.pause_s, error, exc_info=unforeseen)
                submission.due = time.monotonic() + submission.pause_s
                submission.pause_s = min(2 * submission.pause_s, self._settings.consumer.max_backoff_s)
                self._add(submission)
            else:
                self._free_a_place()

    def _conclude(self, submission: _Submission, work: Future[None]) -> None:
        try:
            work.result()
        except FetchError as error:
            submission.job.unavailable_since = submission.job.unavailable_since or time.monotonic()
            if time.monotonic() - submission.job.unavailable_since < self._settings.consumer.fetch_patience_s:
                raise
            revisions.fail(self._stores.catalog, submission.upload, str(error))
            submission.meter.failed(error)

    def _add(self, submission: _Submission) -> None:
        with self._changed:
            self._waiting.append(submission)
            self._changed.notify()

    def _free_a_place(self) -> None:
        with self._changed:
            self._unfinished -= 1

    def _wake(self, _ended: Future[None]) -> None:
        with self._changed:
            self._changed.notify()
