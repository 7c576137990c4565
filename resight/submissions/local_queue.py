"""Processes submissions in this process. They wait in the inbox, and so resume after a restart."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from resight import metrics
from resight.consumers.faults import HandedBack
from resight.consumers.jobs import STAGES, Analysis, Job, Result, Step
from resight.consumers.kafka.brokers import LIVE
from resight.consumers.pipeline import Pipeline, capacity
from resight.consumers.policy import JobPolicy, NotYetError
from resight.consumers.stages import Stages
from resight.damage.recovery import Recovery
from resight.errors import BusyError, StoreError
from resight.settings import Settings
from resight.storage.stores import Stores
from resight.v1.upload_pb2 import Upload
from resight.videos.inbox import Inbox

logger = logging.getLogger(__name__)


@dataclass(slots=True, eq=False)
class _Submission:
    ticket: str
    upload: Upload
    job: Job
    due: float = 0

    @classmethod
    def of(cls, ticket: str, upload: Upload) -> "_Submission":
        return cls(ticket, upload, Job(f"inbox/{ticket}", STAGES[0], upload, time.time_ns() // 1_000_000))


class LocalQueue:
    """Runs each submission under the job policy. One that waits for its file holds no worker."""

    def __init__(self, settings: Settings, stores: Stores, stages: Stages | None = None) -> None:
        self._settings = settings
        self._inbox = Inbox(stores.blobs)
        self._waiting = [_Submission.of(*each) for each in self._inbox.requests().items()]
        self._unfinished = len(self._waiting)
        self._in_flight: dict[Future[None], _Submission] = {}
        self._closing = False
        self._changed = threading.Condition()
        self._abandoned = threading.Event()
        self._policy = JobPolicy(settings, stores, LIVE, self._abandoned)
        if self._waiting:
            logger.info("Resuming %d submissions.", len(self._waiting))
        for stage in STAGES:
            metrics.start_stage(stage, LIVE)
        with suppress(StoreError):  # started by the pipeline, the index would give way to lookups too
            stores.index()
        self._pipeline = Pipeline(settings, stores, stages, in_background=True)
        self._thread = threading.Thread(target=self._run, name="queue", daemon=True)
        self._thread.start()
        repair = partial(Recovery(settings, stores).run, self._abandoned)
        threading.Thread(target=repair, name="repair", daemon=True).start()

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
        self._add(_Submission.of(ticket, upload))

    def forget(self, deletion: Upload) -> None:
        def is_superseded(upload: Upload) -> bool:
            return upload.video_id == deletion.video_id and upload.revision <= deletion.revision

        with self._changed:
            superseded = [each for each in self._waiting if is_superseded(each.upload)]
            self._waiting = [each for each in self._waiting if not is_superseded(each.upload)]
            self._unfinished -= len(superseded)
        for submission in superseded:
            self._inbox.remove(submission.ticket)

    def is_alive(self) -> bool:
        return self._thread.is_alive() or self._closing

    def close(self, drain_s: float) -> None:
        """Start nothing more, and give the videos in flight `drain_s` to finish."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(drain_s)
        self._abandoned.set()
        self._pipeline.abandon()
        with suppress(StoreError):
            self._policy.poison_guard.end_attempts()

    def _run(self) -> None:
        with suppress(HandedBack):
            while self._in_flight or not self._closing:
                for future in self._start_and_wait():
                    self._settle(self._in_flight.pop(future), future)

    def _start_and_wait(self) -> list[Future[None]]:
        """Start what is due and has room. Return the work that has ended, after a wait if there is none."""
        with self._changed:
            room = 0 if self._closing else capacity(self._settings) - len(self._in_flight)
            now = time.monotonic()
            for submission in [each for each in self._waiting if each.due <= now][:room]:
                self._waiting.remove(submission)
                future = self._pipeline.submit(
                    submission.upload, run=partial(self._run_stage, submission.job)
                )
                self._in_flight[future] = submission
                future.add_done_callback(self._wake)
            ended = [future for future in self._in_flight if future.done()]
            if not ended and (self._in_flight or not self._closing):
                pauses = (each.due - now for each in self._waiting if each.due > now)
                self._changed.wait(min(pauses, default=None))
            return ended

    def _run_stage(
        self, job: Job, stage: str, load: Callable[[], Step], message: Upload | Analysis
    ) -> Result:
        job.stage, job.message = stage, message
        return self._policy.run(job, self._policy.retrying[stage](load))

    def _settle(self, submission: _Submission, work: Future[None]) -> None:
        if self._abandoned.is_set():
            raise HandedBack
        try:
            work.result()
        except NotYetError as postponed:
            submission.due = time.monotonic() + postponed.pause_s
            self._add(submission)
        else:
            self._policy.retrying[submission.job.stage](partial(self._inbox.remove, submission.ticket))
            self._policy.close(submission.job)
            self._free_a_place()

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
