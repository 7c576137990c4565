"""One stage's member of its consumer group. It only polls and commits, so no work ever delays a poll."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.errors import KafkaError
from kafka.structs import MemberState

from resight import metrics
from resight.consumers.faults import RetryPolicy
from resight.consumers.kafka.brokers import (
    INPUTS,
    TopicNames,
    broker_faults,
    check_topics,
    client_options,
    connect,
    milliseconds,
)
from resight.consumers.kafka.records import RecordParser
from resight.consumers.kafka.worker_pool import WorkerPool
from resight.settings import Settings

logger = logging.getLogger(__name__)

BUSY_POLL_MS = 100
IDLE_POLL_MS = 500
JOIN_POLL_MS = 3000
"""kafka-python discards a join that ends between two polls, so polls are few and long while one is on."""
BRIEF_MS = 3000
"""A request about offsets may take only this long, since it is simply made again."""
LAG_INTERVAL_S = 5
SESSIONS_ADRIFT = 3
"""A consumer is replaced once it has been out of touch with its group for so many session timeouts."""


class Reader:
    def __init__(
        self, stage: str, names: TopicNames, settings: Settings, pool: WorkerPool, stopping: threading.Event
    ) -> None:
        self._stage, self._names, self._settings = stage, names, settings
        self._pool, self._stopping = pool, stopping
        self._parse = RecordParser(stage)
        self._retrying = RetryPolicy(stage, settings.consumer.max_backoff_s, stopping)
        self._revoked: deque[TopicPartition] = deque()
        self._lag = metrics.CONSUMER_LAG.labels(stage, names.lane)
        self._in_touch = False
        self._polled_at = time.monotonic()

    def is_in_touch(self) -> bool:
        return self._in_touch

    def is_polling(self) -> bool:
        return time.monotonic() - self._polled_at < max(self._settings.consumer.max_poll_interval_s, 120)

    def run(self) -> None:
        """Block until the process is stopping, and the work in flight is done or out of time."""
        try:
            while not self._stopping.is_set():
                consumer = self._retrying(self._connect)
                try:
                    self._read(consumer)
                    self._finish(consumer)
                except Exception as error:  # a fresh client starts from the last commit, whatever broke
                    metrics.RETRIES.labels(self._stage, "broker").inc()
                    logger.warning("Connecting afresh: %s", error, exc_info=not isinstance(error, KafkaError))
                    self._stopping.wait(1)
                finally:
                    self._in_touch = False
                    self._pool.offsets.forget(consumer.assignment())
                    with suppress(KafkaError):
                        consumer.close(autocommit=False, timeout_ms=BRIEF_MS)
        finally:
            self._pool.wind_down()

    def _connect(self) -> KafkaConsumer:
        self._polled_at = time.monotonic()
        limits = self._settings.consumer
        check_topics(self._settings, self._names.lane)
        options = client_options(self._settings) | {
            "group_id": self._names.group(self._stage),
            "enable_auto_commit": False,
            "auto_offset_reset": "earliest",
            "isolation_level": "read_committed",
            "allow_auto_create_topics": False,
            "partition_assignment_strategy": [CooperativeStickyAssignor],
            "session_timeout_ms": milliseconds(limits.session_timeout_s),
            "heartbeat_interval_ms": milliseconds(limits.session_timeout_s / 10),
            "max_poll_interval_ms": milliseconds(limits.max_poll_interval_s),
            "metrics_enabled": False,
        }
        with broker_faults():
            consumer = connect(KafkaConsumer, options)
            consumer.subscribe([self._names.topic(INPUTS[self._stage])], listener=_Listener(self._revoked))
        return consumer

    def _read(self, consumer: KafkaConsumer) -> None:
        adrift_limit_s = SESSIONS_ADRIFT * max(self._settings.consumer.session_timeout_s, 10)
        in_touch_at, measured_at = time.monotonic(), -float(LAG_INTERVAL_S)
        while not self._stopping.is_set():
            self._poll(consumer, self._pool.room())
            now = time.monotonic()
            if not _is_stable(consumer):
                measured_at = -float(LAG_INTERVAL_S)
                self._in_touch &= now - in_touch_at < self._settings.consumer.session_timeout_s
            elif now - measured_at >= LAG_INTERVAL_S:
                measured_at, self._in_touch = now, self._read_positions(consumer)
                in_touch_at = now if self._in_touch else in_touch_at
            if now - in_touch_at > adrift_limit_s:
                raise KafkaError(f"out of touch with the group for {adrift_limit_s:g} s")

    def _finish(self, consumer: KafkaConsumer) -> None:
        self._pool.wind_down()
        deadline = time.monotonic() + self._settings.consumer.grace_s
        while self._pool.is_working() and time.monotonic() < deadline:
            self._poll(consumer, room=0)
        self._commit(consumer)

    def _poll(self, consumer: KafkaConsumer, room: int) -> None:
        pool = self._pool
        self._polled_at = time.monotonic()
        with suppress(KeyError, KafkaError):  # a partition was taken away just now
            (consumer.resume if room else consumer.pause)(*consumer.assignment())
        poll_ms = BUSY_POLL_MS if pool.is_working() else IDLE_POLL_MS
        batches = consumer.poll(poll_ms if _is_stable(consumer) else JOIN_POLL_MS, max_records=max(room, 1))
        while self._revoked:
            pool.offsets.forget([self._revoked.popleft()])
        if not self._stopping.is_set():
            for partition, records in batches.items():
                for record in records:
                    pool.take((partition, record.offset), self._parse(record))
        pool.update()
        if _is_stable(consumer):
            self._commit(consumer)

    def _commit(self, consumer: KafkaConsumer) -> None:
        due = {
            each: offset for each, offset in self._pool.offsets.due().items() if each in consumer.assignment()
        }
        if not due:
            return
        try:
            consumer.commit(
                {each: OffsetAndMetadata(offset, "", -1) for each, offset in due.items()}, BRIEF_MS
            )
        except KafkaError as error:
            logger.info("Offsets are not committed yet: %s", type(error).__name__)
        else:
            self._pool.offsets.note_committed(due)

    def _read_positions(self, consumer: KafkaConsumer) -> bool:
        """Measure the lag, even of paused partitions, and return whether the brokers answered."""
        try:
            ends = (
                consumer.end_offsets(list(consumer.assignment()), BRIEF_MS) if consumer.assignment() else {}
            )
            positions = {each: consumer.position(each, BRIEF_MS) for each in ends}
        except (KafkaError, KeyError):
            return False
        for partition, position in positions.items():
            # A process that is stopping drops the events that it has just polled.
            if position is not None and not self._stopping.is_set():
                self._pool.offsets.pass_to(partition, position)
        unread = sum(max(0, end - (positions[each] or 0)) for each, end in ends.items())
        self._lag.set(unread + sum(map(self._pool.offsets.unfinished, ends)))
        return True


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    """Runs on the client's own thread, where nothing may block."""

    def __init__(self, revoked: deque[TopicPartition]) -> None:
        self._revoked = revoked

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        self._revoked.extend(revoked)
        logger.info("Gave up partitions: %s", _listed(revoked))

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        logger.info("Took on partitions: %s", _listed(assigned))


def _listed(partitions: Iterable[TopicPartition]) -> str:
    return ", ".join(f"{topic}/{number}" for topic, number in sorted(partitions))


def _is_stable(consumer: KafkaConsumer) -> bool:
    return bool(consumer.group_metadata().state == MemberState.STABLE)
