"""How much work waits, and where."""

from contextlib import closing
from dataclasses import dataclass

from resight.errors import StoreError
from resight.settings import Settings
from resight.storage.catalog import Catalog
from resight.v1.video_pb2 import STATUS_FAILED, STATUS_PARTIAL, STATUS_PENDING
from resight.videos import browsing

COUNTED_UP_TO = 1000
"""A count stops here, so that it takes no longer in a large catalog."""
BROKER_TIMEOUT_S = 5.0
"""The brokers get only this long to answer, since a person is waiting."""


@dataclass(frozen=True, slots=True)
class Backlog:
    pending: int
    failed: int
    partial: int
    unpublished: int


def backlog(catalog: Catalog) -> Backlog:
    pending, failed, partial = (
        browsing.count_with_status(catalog, status, COUNTED_UP_TO)
        for status in (STATUS_PENDING, STATUS_FAILED, STATUS_PARTIAL)
    )
    return Backlog(pending, failed, partial, browsing.count_unpublished(catalog, COUNTED_UP_TO))


def lags(settings: Settings) -> dict[str, dict[str, int]]:
    """Count the unfinished events of each Kafka lane and stage. Raises StoreError."""
    from kafka import KafkaAdminClient, TopicPartition
    from kafka.admin import OffsetSpec

    from resight.consumers.kafka.brokers import (
        INPUTS,
        LIVE,
        TopicNames,
        broker_faults,
        client_options,
        connect,
        milliseconds,
    )

    def lag(names: TopicNames, stage: str) -> int:
        topic, group = names.topic(INPUTS[stage]), names.group(stage)
        [described] = admin.describe_topics([topic])
        parts = [TopicPartition(topic, each["partition_index"]) for each in described["partitions"]]
        if not parts:
            raise StoreError(f"broker: there is no topic {topic}")
        first, end = (
            admin.list_partition_offsets(dict.fromkeys(parts, spec))
            for spec in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
        )
        finished = first | admin.list_group_offsets(group)[group]
        return sum(end[part].offset - max(finished[part].offset, first[part].offset) for part in parts)

    timeouts = dict.fromkeys(("request_timeout_ms", "bootstrap_timeout_ms"), milliseconds(BROKER_TIMEOUT_S))
    with broker_faults(), closing(connect(KafkaAdminClient, client_options(settings) | timeouts)) as admin:
        return {
            lane: {stage: lag(TopicNames(settings.topics.prefix, lane), stage) for stage in INPUTS}
            for lane in (LIVE, *settings.topics.lanes)
        }
