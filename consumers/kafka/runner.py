"""Runs any mix of stages in one process, each in its own consumer group."""

import logging
import threading
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing, suppress
from functools import partial

from resight import logs, metrics
from resight.consumers.faults import HandedBack, RetryPolicy
from resight.consumers.jobs import Step
from resight.consumers.kafka.brokers import INPUTS, TopicNames
from resight.consumers.kafka.producer import Producer
from resight.consumers.kafka.reader import Reader
from resight.consumers.kafka.relay import Relay
from resight.consumers.kafka.worker import Worker
from resight.consumers.kafka.worker_pool import WorkerPool
from resight.consumers.policy import JobPolicy
from resight.consumers.stages import Stages, stages_or_default
from resight.damage.recovery import Recovery
from resight.errors import ResightError, StoreError
from resight.moderation.banks.job_worker import BankJobWorker
from resight.monitoring import serve_monitoring
from resight.settings import Settings
from resight.storage.stores import Stores
from resight.videos.uris import parse_root

logger = logging.getLogger(__name__)

LEAVING_S = 4
"""A stopping process has this long beyond its grace period, for a last commit and to leave the group."""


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
