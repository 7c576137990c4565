"""Takes one job through one stage, and decides whose fault a failure is."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from resight import logs, metrics
from resight.consumers.kafka.crashes import CrashesError, CrashWatch
from resight.consumers.kafka.dead_letters import letter_about
from resight.consumers.kafka.intake import RECEIVED_HEADER, Analysis, Job
from resight.consumers.kafka.patience import Patience
from resight.consumers.kafka.producer import Outgoing, Producer
from resight.consumers.kafka.topics import DEAD_LETTERS, Names
from resight.errors import EventError, VideoError
from resight.settings import Settings
from resight.storage.catalog import revisions, videos
from resight.storage.fetching import FetchError
from resight.storage.stores import Stores
from resight.v1 import events_pb2 as events
from resight.v1.match_pb2 import Matches
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_PENDING

logger = logging.getLogger(__name__)

FIRST_FETCH_PAUSE_S = 0.5

Step = Callable[[Any], Analysis | Matches | None]


@dataclass(frozen=True)
class Worker:
    """Safe to call from many threads."""

    stage: str
    step: Step
    names: Names
    settings: Settings
    stores: Stores
    producer: Producer
    crashes: CrashWatch
    patiently: Patience

    def __call__(self, job: Job) -> float | None:
        """Block until the job is settled for good, or return the seconds after which to try it again."""
        with logs.about(video_id=job.upload.video_id, stage=self.stage, position=job.position):
            try:
                self._do(job)
            except FetchError as error:
                if pause_s := self._pause_for_file(job, error):
                    return pause_s
                self._give_up(job, events.FAULT_UNAVAILABLE, str(error))
            except EventError as error:
                self._give_up(job, events.FAULT_EVENT, str(error))
            except CrashesError as error:
                self._give_up(job, events.FAULT_CRASHES, str(error))
            except VideoError as error:
                self._give_up(job, events.FAULT_VIDEO, str(error))
            except Exception as error:
                logger.exception("The stage broke.")
                self._give_up(job, events.FAULT_INTERNAL, logs.without_queries(f"internal error: {error!r}"))
            self.patiently(lambda: self.crashes.close_case(job))
            return None

    def _do(self, job: Job) -> None:
        message = job.message
        if isinstance(message, EventError):
            raise message
        result, duration_s, partial = self.patiently(lambda: self._attempt(job, message))
        if isinstance(result, Matches):
            metrics.MATCHES.labels("object").inc(len(result.objects))
            metrics.MATCHES.labels("copy").inc(len(result.copies))
            waited_s = max(0.0, time.time() - job.received_ms / 1000)
            metrics.UPLOAD_TO_MATCH_SECONDS.labels(self.names.lane).observe(waited_s)
        elif result is not None:
            self.patiently(lambda: self._pass_on(result, job.received_ms))

        finished = "partial" if partial else "done"
        self._count("deleted" if job.upload.delete else "skipped" if result is None else finished, duration_s)

    def _attempt(self, job: Job, message: Upload | Analysis) -> tuple[Analysis | Matches | None, float, bool]:
        """Return the result, if there is work, with the video's length and whether it is partial."""
        result = None
        if isinstance(message, Upload) or self._is_current(message.upload):
            with self.crashes.over(job, self.patiently):
                started = time.monotonic()
                if not isinstance(message, Upload) and message.blob:
                    message = type(message).FromString(self.stores.blobs.get(message.blob))
                result = self.step(message)
                took_s = time.monotonic() - started
        if job.upload.delete:
            return result, 0.0, False
        if result is None:
            self.stores.discard_if_superseded(job.upload)
            return None, 0.0, False
        metrics.STAGE_SECONDS.labels(self.stage, self.names.lane).observe(took_s)
        analysis = message if isinstance(result, Matches) else result
        assert not isinstance(analysis, Upload)
        return result, analysis.media.duration_s, bool(analysis.media.partial_cause)

    def _is_current(self, upload: Upload) -> bool:
        record = videos.record_of(self.stores.catalog, upload.video_id)
        if record is None:
            raise VideoError(
                "this worker's catalog has not heard of the video: every stage must use the same"
            )
        return upload.delete or (record.revision, record.status) == (upload.revision, STATUS_PENDING)

    def _pass_on(self, result: Analysis, received_ms: int) -> None:
        value = result.SerializeToString()
        if len(value) > self.settings.topics.inline_bytes and not result.upload.delete:
            blob = self.stores.blobs.put(result.upload, self.stage, value)
            value = type(result)(upload=result.upload, blob=blob).SerializeToString()
        headers = [(RECEIVED_HEADER, b"%d" % received_ms)]
        self.producer.send([Outgoing(self.names.topic(self.stage), result.upload.video_id, value, headers)])

    def _pause_for_file(self, job: Job, error: FetchError) -> float | None:
        """Each pause is as long as all before it, until patience runs out."""
        limits, now = self.settings.consumer, time.monotonic()
        job.unavailable_since = job.unavailable_since or now
        waited_s = now - job.unavailable_since
        if waited_s >= limits.fetch_patience_s:
            return None
        metrics.RETRIES.labels(self.stage, "upload").inc()
        logger.info("Waiting for the file: %s", error)
        return min(
            max(waited_s, FIRST_FETCH_PAUSE_S), limits.max_backoff_s, limits.fetch_patience_s - waited_s
        )

    def _give_up(self, job: Job, fault: events.Fault.ValueType, cause: str) -> None:
        """The letter goes first: after a crash, the event of a video that has failed would be skipped."""
        catalog, upload = self.stores.catalog, job.upload
        record = self.patiently(lambda: videos.record_of(catalog, upload.video_id))
        malformed = fault == events.FAULT_EVENT
        if not malformed and not revisions.can_fail(record, upload):
            self.patiently(lambda: self.stores.discard_if_superseded(upload))
            self._count("skipped")
            return
        letter = letter_about(job, self.stage, self.names.lane, fault, cause)
        event = Outgoing(self.names.topic(DEAD_LETTERS), upload.video_id, letter.SerializeToString())
        self.patiently(lambda: self.producer.send([event]))
        # A malformed event is no request, so it displaces nothing that is known of its video.
        if not malformed or (upload.video_id and record is None):
            self.patiently(lambda: revisions.fail(catalog, upload, cause))
        metrics.DEAD_LETTERS.labels(self.stage, events.Fault.Name(fault).removeprefix("FAULT_").lower()).inc()
        logger.warning("Sent to the dead letters: %s", cause)
        self._count("failed")

    def _count(self, outcome: str, duration_s: float = 0.0) -> None:
        metrics.VIDEOS.labels(self.stage, self.names.lane, outcome).inc()
        metrics.VIDEO_SECONDS.labels(self.stage, self.names.lane, outcome).inc(duration_s)
        with logs.about(outcome=outcome):
            logger.info("Through with the event.")
