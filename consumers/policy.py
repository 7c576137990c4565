"""How a service runs a job, with Kafka or without: what is retried, what is given up, and what is counted."""

import logging
import threading
import time
from collections.abc import Callable

from resight import logs, metrics
from resight.consumers import faults
from resight.consumers.faults import HandedBack, RetryPolicy
from resight.consumers.jobs import STAGES, Analysis, Job, Result, Step
from resight.consumers.poison_messages import PoisonMessageGuard
from resight.errors import VideoError
from resight.settings import Settings
from resight.storage.catalog import videos
from resight.storage.stores import Stores
from resight.v1.events_pb2 import Fault
from resight.v1.match_pb2 import Matches
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_PENDING
from resight.videos import revisions
from resight.videos.fetching import FetchError

logger = logging.getLogger(__name__)

FIRST_FETCH_PAUSE_S = 0.5

Deliver = Callable[[Job, Analysis], None]
Report = Callable[[Job, Fault.ValueType, str], None]


class NotYetError(Exception):
    """The job's file may still come. Its runner does other work, and runs it again after `pause_s`."""

    def __init__(self, pause_s: float) -> None:
        self.pause_s = pause_s


class JobPolicy:
    """A process has one policy, which its threads share.

    An outage is waited out, a missing file is tried for a while, and any other fault fails the request.
    """

    def __init__(self, settings: Settings, stores: Stores, lane: str, stopping: threading.Event) -> None:
        self._limits, self._stores, self._lane, self._stopping = settings.consumer, stores, lane, stopping
        self.poison_guard = PoisonMessageGuard(stores.catalog, self._limits.max_crashes, stopping)
        self.retrying = {stage: RetryPolicy(stage, self._limits.max_backoff_s, stopping) for stage in STAGES}

    def run(
        self, job: Job, step: Step, deliver: Deliver = lambda *_: None, report: Report = lambda *_: None
    ) -> Result:
        """Block until the stage is through with a job. Return None if it goes no further.

        `deliver` passes a result on, and `report` tells of a failure. Raises NotYetError and HandedBack.
        """
        retrying = self.retrying[job.stage]
        with logs.about(video_id=job.upload.video_id, stage=job.stage, position=job.position):
            try:
                if job.refusal:
                    raise job.refusal
                result = retrying(lambda: self._attempt(job, step))
                if isinstance(result, Analysis):
                    retrying(lambda: deliver(job, result))
            except Exception as error:
                if self._stopping.is_set():  # stopping may itself have broken the stage
                    raise HandedBack from None
                if isinstance(error, FetchError):
                    self._wait_for_file(job, error)
                try:
                    self._give_up(job, error, report)
                except Exception:  # such as a damaged row, which must hold up no other video
                    logger.exception("The failure could not be recorded.")
                return None
            self._count_result(job, result)
            return result

    def close(self, job: Job) -> None:
        """Forget a job that will not be run again."""
        self.retrying[job.stage](lambda: self.poison_guard.forget(job))

    def _attempt(self, job: Job, step: Step) -> Result:
        result = None
        if isinstance(job.message, Upload) or self._is_current(job.upload):
            with self.poison_guard.attempt(job, self.retrying[job.stage]):
                started = time.monotonic()
                result = step(job.message)
            if result is not None and not job.upload.delete:
                metrics.STAGE_SECONDS.labels(job.stage, self._lane).observe(time.monotonic() - started)
        if result is None and not job.upload.delete:
            faults.discard_if_superseded(self._stores, job.upload)
        return result

    def _is_current(self, upload: Upload) -> bool:
        record = videos.record_of(self._stores.catalog, upload.video_id)
        if record is None:
            raise VideoError(
                "this worker's catalog has not heard of the video: every stage must use the same"
            )
        return upload.delete or (record.revision, record.status) == (upload.revision, STATUS_PENDING)

    def _wait_for_file(self, job: Job, error: FetchError) -> None:
        """Raise NotYetError until the time is up. Each pause is as long as all before it."""
        now = time.monotonic()
        job.unavailable_since = job.unavailable_since or now
        waited_s = now - job.unavailable_since
        if (left_s := self._limits.fetch_patience_s - waited_s) > 0:
            metrics.RETRIES.labels(job.stage, "upload").inc()
            logger.info("Waiting for the file: %s", str(error))
            raise NotYetError(min(max(waited_s, FIRST_FETCH_PAUSE_S), self._limits.max_backoff_s, left_s))

    def _give_up(self, job: Job, error: Exception, report: Report) -> None:
        """The report goes first: after a crash, the event of a video that has failed would be skipped."""
        catalog, upload, retrying = self._stores.catalog, job.upload, self.retrying[job.stage]
        record = retrying(lambda: videos.record_of(catalog, upload.video_id))
        if not job.refusal and not revisions.can_fail(record, upload):
            retrying(lambda: faults.discard_if_superseded(self._stores, upload))
            self._count(job, "skipped")
            return
        cause = faults.cause_of(error)
        retrying(lambda: report(job, faults.fault_of(error), cause))
        # A malformed event that names no file changes nothing that is known of its video.
        if not job.refusal or upload.uri or (upload.video_id and record is None):
            retrying(lambda: faults.fail_video(catalog, upload, error))
        logger.warning("Gave up: %s", cause)
        self._count(job, "failed")

    def _count_result(self, job: Job, result: Result) -> None:
        if job.upload.delete or result is None:
            self._count(job, "deleted" if job.upload.delete else "skipped")
            return
        if isinstance(result, Matches):
            metrics.MATCHES.labels("object").inc(len(result.objects))
            metrics.MATCHES.labels("copy").inc(len(result.copies))
            waited_s = max(0.0, time.time() - job.received_ms / 1000)
            metrics.UPLOAD_TO_MATCH_SECONDS.labels(self._lane).observe(waited_s)
        analysis = job.message if isinstance(result, Matches) else result
        assert not isinstance(analysis, Upload)
        self._count(job, "partial" if analysis.media.partial_cause else "done", analysis.media.duration_s)

    def _count(self, job: Job, outcome: str, duration_s: float = 0.0) -> None:
        metrics.VIDEOS.labels(job.stage, self._lane, outcome).inc()
        metrics.VIDEO_SECONDS.labels(job.stage, self._lane, outcome).inc(duration_s)
        with logs.about(outcome=outcome):
            logger.info("Through with the event.")
