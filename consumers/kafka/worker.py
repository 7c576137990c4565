"""Takes one event through one stage, and writes what comes of it to a topic."""

import logging
from dataclasses import dataclass

from resight import logs, metrics
from resight.consumers.jobs import Analysis, Job, Result, Step
from resight.consumers.kafka.brokers import DEAD_LETTERS, TopicNames
from resight.consumers.kafka.dead_letters import letter_about, why_void
from resight.consumers.kafka.producer import Outgoing, Producer
from resight.consumers.kafka.records import RECEIVED_HEADER
from resight.consumers.policy import JobPolicy, NotYetError
from resight.errors import RequestError, UnknownVideoError
from resight.moderation.texts import MAX_NAME
from resight.moderation.verdicts.service import Verdicts
from resight.rendering.wording import word
from resight.settings import Settings
from resight.storage.catalog import videos
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Media
from resight.v1.events_pb2 import FAULT_EVENT, FAULT_OUTRANKED, Fault
from resight.v1.upload_pb2 import Upload
from resight.videos.requests import asks_for_change

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Worker:
    """Takes an event through a stage, to the next topic or the dead letters. Many threads may call it."""

    stage: str
    step: Step
    names: TopicNames
    settings: Settings
    stores: Stores
    producer: Producer
    policy: JobPolicy

    def __call__(self, job: Job) -> float | None:
        """Block until the job is settled for good, or return the seconds after which to try it again."""
        if isinstance(job.message, Upload) and job.message.HasField("report"):
            self.policy.retrying[self.stage](lambda: self._file_report(job))
            job.message.ClearField("report")
            if not asks_for_change(job.message):
                return None
        if isinstance(job.message, Upload) and not job.refusal and not job.unavailable_since:
            self.policy.retrying[self.stage](lambda: self._report_if_void(job))
        try:
            self.policy.run(job, self._step, self._pass_on, self._send_letter)
        except NotYetError as postponed:
            return postponed.pause_s
        self.policy.close(job)
        return None

    def _step(self, message: Upload | Analysis) -> Result:
        if not isinstance(message, Upload) and message.blob:
            message = type(message).FromString(self.stores.blobs.get(message.blob))
        return self.step(message)

    def _pass_on(self, job: Job, result: Analysis) -> None:
        value = result.SerializeToString()
        if len(value) > self.settings.topics.inline_bytes and not result.upload.delete:
            blob = self.stores.blobs.put(result.upload, self.stage, value)
            counted = Media(duration_s=result.media.duration_s, partial_cause=result.media.partial_cause)
            value = type(result)(upload=result.upload, media=counted, blob=blob).SerializeToString()
        headers = [(RECEIVED_HEADER, b"%d" % job.received_ms)]
        self.producer.send([Outgoing(self.names.topic(self.stage), result.upload.video_id, value, headers)])

    def _file_report(self, job: Job) -> None:
        """An event's place and time stand for its report's id, so that reading it twice counts it once."""
        report = job.upload.report
        report.report_id = report.report_id or f"{job.position} {job.received_ms}"[-MAX_NAME:]
        try:
            if job.report_fault:
                raise RequestError(job.report_fault)
            Verdicts(self.stores.catalog, "platform").file_report(
                job.upload.video_id, report, may_be_early=True
            )
        except (RequestError, UnknownVideoError) as error:
            self._send_letter(job, FAULT_EVENT, f"its report was not filed: {error}")

    def _report_if_void(self, job: Job) -> None:
        record = videos.record_of(self.stores.catalog, job.upload.video_id)
        if record and (cause := why_void(job, record)):
            self._send_letter(job, FAULT_OUTRANKED, cause)
            with logs.about(video_id=record.video_id, stage=self.stage, position=job.position):
                logger.warning("Sent to the dead letters: %s", cause)

    def _send_letter(self, job: Job, fault: Fault.ValueType, cause: str) -> None:
        letter = letter_about(job, self.names.lane, fault, cause).SerializeToString()
        self.producer.send([Outgoing(self.names.topic(DEAD_LETTERS), job.upload.video_id, letter)])
        metrics.DEAD_LETTERS.labels(self.stage, word(Fault, fault)).inc()
