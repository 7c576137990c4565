"""Runs any mix of stages in one process, each in its own consumer group."""

import logging
import threading
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial

from resight import logs, metrics
from resight.consumers.faults import HandedBack, RetryPolicy
from resight.consumers.jobs import Analysis, Job, Result, Step
from resight.consumers.kafka.brokers import DEAD_LETTERS, INPUTS, TopicNames
from resight.consumers.kafka.dead_letters import letter_about, why_void
from resight.consumers.kafka.producer import Outgoing, Producer
from resight.consumers.kafka.reader import RECEIVED_HEADER, Reader
from resight.consumers.kafka.relay import Relay
from resight.consumers.kafka.worker_pool import WorkerPool
from resight.consumers.policy import JobPolicy, NotYetError
from resight.consumers.stages import Stages, stages_or_default
from resight.damage.recovery import Recovery
from resight.errors import RequestError, ResightError, StoreError, UnknownVideoError
from resight.moderation.banks.job_worker import BankJobWorker
from resight.moderation.texts import MAX_NAME
from resight.moderation.verdicts.service import Verdicts
from resight.monitoring import serve_monitoring
from resight.settings import Settings
from resight.storage.catalog import videos
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Media
from resight.v1.events_pb2 import FAULT_EVENT, FAULT_OUTRANKED, Fault
from resight.v1.upload_pb2 import Upload
from resight.videos.requests import asks_for_change
from resight.videos.uris import parse_root

logger = logging.getLogger(__name__)

LEAVING_S = 4
"""A stopping process has this long beyond its grace period, for a last commit and to leave the group."""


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
        metrics.DEAD_LETTERS.labels(self.stage, Fault.Name(fault).removeprefix("FAULT_").lower()).inc()


class Runner:
    def __init__(
        self, settings: Settings, stage_names: Collection[str], lane: str, stages: Stages | None = None
    ) -> None:
        if unknown := sorted(set(stage_names) - INPUTS.keys()):
            raise ResightError(f"there is no stage {', '.join(unknown)}: choose from {', '.join(INPUTS)}")
        self._settings, self._names = settings, TopicNames(settings.topics.prefix, lane)
        self._producer = Producer(settings)
        if "shots" in stage_names and not [parse_root(root) for root in settings.upload_roots]:
            logger.warning("RESIGHT_UPLOAD_ROOTS lists nothing, so every upload will be a dead letter.")
        self._stopping = threading.Event()
        self._stage_names = [stage for stage in INPUTS if stage in stage_names]
        self._stages = stages_or_default(stages)
        self._retrying = {
            part: RetryPolicy(part, settings.consumer.max_backoff_s, self._stopping)
            for part in ("outbox", "start")
        }
        self._readers: dict[str, Reader] = {}
        self._pools: list[WorkerPool] = []
        self._threads: list[threading.Thread] = []
        self._on_leaving: list[Callable[[], object]] = []
        self._cleanup = ExitStack()
        self._fault: Exception | None = None

    def stop(self) -> None:
        """Ask `run` to finish or hand back the work in flight. Does not block."""
        self._stopping.set()

    def run(self) -> bool:
        """Block until stopped. Return False if threads are still at work that was handed back."""
        ready = {stage: partial(self._is_ready, stage) for stage in self._stage_names}
        live = {stage: partial(self._is_live, stage) for stage in self._stage_names}
        with serve_monitoring(self._settings.monitoring, ready=ready, live=live), closing(self._producer):
            self._spawn("start", self._start)
            self._stopping.wait()
            logger.info("Stopping.")
            deadline = time.monotonic() + self._settings.consumer.grace_s + LEAVING_S
            for thread in self._threads:
                thread.join(max(0, deadline - time.monotonic()))
            for duty in self._on_leaving:
                with suppress(StoreError):
                    duty()
        if self._fault:
            raise self._fault
        if any(thread.is_alive() for thread in self._threads) or any(map(WorkerPool.is_working, self._pools)):
            return False
        self._cleanup.close()
        return True

    def _start(self) -> None:
        """Build one stage at a time, since threads that import the same packages can trip each other."""
        settings, retrying = self._settings, self._retrying["start"]
        stores = self._cleanup.enter_context(closing(retrying(lambda: Stores(settings))))
        policy = JobPolicy(settings, stores, self._names.lane, self._stopping)
        self._retrying |= policy.retrying
        self._on_leaving.append(policy.poison_guard.end_attempts)
        for stage in self._stage_names:
            step = retrying(partial(self._build, stage, stores))
            self._read(Worker(stage, step, self._names, settings, stores, self._producer, policy))
        if "matcher" in self._stage_names:
            relay = Relay(settings, stores.catalog, self._producer)
            self._on_leaving.append(relay.publish)
            self._spawn("outbox", partial(relay.run, self._retrying["outbox"], self._stopping))
            self._spawn("banks", partial(BankJobWorker(settings, stores).run, self._stopping))
            self._spawn("repair", partial(Recovery(settings, stores).run, self._stopping))

    def _build(self, stage: str, stores: Stores) -> Step:
        if stage == "shots":
            return self._cleanup.enter_context(closing(self._stages.shots(self._settings, stores))).from_roots
        stages = self._stages
        builders = {"tracklets": stages.tracklets, "features": stages.features, "matcher": stages.matcher}
        return builders[stage](self._settings, stores)

    def _read(self, worker: Worker) -> None:
        stage, lane = worker.stage, self._names.lane
        pool = WorkerPool(
            worker, self._settings.consumer.videos_per_core * self._settings.inference.cores, stage
        )
        self._pools.append(pool)
        metrics.start_stage(stage, lane)
        metrics.IN_FLIGHT.labels(stage, lane).set_function(pool.in_flight)
        metrics.STALLED_SECONDS.labels(stage, lane).set_function(pool.stalled_s)
        self._readers[stage] = Reader(stage, self._names, self._settings, pool, self._stopping)
        self._spawn(stage, self._readers[stage].run)

    def _spawn(self, name: str, duty: Callable[[], None]) -> None:
        """A thread that breaks stops the process, so that its supervisor starts a whole one."""

        def guarded() -> None:
            try:
                with logs.about(stage=name), suppress(HandedBack):
                    duty()
            except Exception as error:
                self._fault = self._fault or error
                self.stop()

        thread = threading.Thread(target=guarded, name=name, daemon=True)
        thread.start()
        self._threads.append(thread)

    def _is_ready(self, stage: str) -> bool:
        if stage not in self._readers:
            return False
        parts = (stage, "outbox") if stage == "matcher" else (stage,)
        well = all(self._retrying[part].is_healthy() for part in parts)
        return self._readers[stage].is_in_touch() and well and not self._stopping.is_set()

    def _is_live(self, stage: str) -> bool:
        return stage not in self._readers or self._readers[stage].is_polling()
