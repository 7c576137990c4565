"""Writing and reading dead letters."""

import logging
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime

from google.protobuf.message import DecodeError
from kafka import KafkaConsumer, TopicPartition

from resight.consumers.kafka.connection import broker_faults, client_options, connect, milliseconds
from resight.consumers.kafka.intake import Job
from resight.consumers.kafka.topics import DEAD_LETTERS, Names, check_topics
from resight.errors import StoreError
from resight.logs import without_queries
from resight.settings import Settings
from resight.storage.catalog.revisions import storable
from resight.storage.fetching import without_secrets
from resight.v1.events_pb2 import FAULT_EVENT, DeadLetter, Fault

logger = logging.getLogger(__name__)

EXCERPT_BYTES = 500
CAUSE_CHARACTERS = 4000


def letter_about(job: Job, stage: str, lane: str, fault: Fault.ValueType, cause: str) -> DeadLetter:
    letter = DeadLetter(
        video_id=job.upload.video_id,
        stage=stage,
        lane=lane,
        fault=fault,
        cause=storable(cause)[:CAUSE_CHARACTERS],
        position=job.position,
    )
    letter.failed_at.FromDatetime(datetime.now(UTC))
    if fault == FAULT_EVENT:
        letter.excerpt = without_queries(job.value[:EXCERPT_BYTES].decode(errors="replace"))
    else:
        letter.upload.CopyFrom(job.upload)
        letter.upload.uri = without_secrets(job.upload.uri)
    return letter


def read_letters(settings: Settings) -> list[DeadLetter]:
    """Every letter that the topic still holds, oldest first, and one for each event."""
    check_topics(settings)
    letters = {}
    for value in read_topic(settings, Names(settings.topics.prefix).topic(DEAD_LETTERS)):
        try:
            letter = DeadLetter.FromString(value)
        except DecodeError:
            logger.warning("Skipped a record that is no dead letter.")
        else:
            letters[letter.position] = letter
    return sorted(letters.values(), key=lambda letter: letter.failed_at.ToNanoseconds())


def read_topic(settings: Settings, topic: str) -> Iterator[bytes]:
    """From its start to where it ends now, outside any group."""
    options = {
        "auto_offset_reset": "earliest",
        "allow_auto_create_topics": False,
        "enable_auto_commit": False,
    }
    timeout_ms = milliseconds(settings.broker.timeout_s)
    with broker_faults(), closing(connect(KafkaConsumer, client_options(settings) | options)) as consumer:
        partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
        consumer.assign(partitions)
        ends = consumer.end_offsets(partitions)
        while any((consumer.position(each, timeout_ms) or 0) < end for each, end in ends.items()):
            if not (batches := consumer.poll(timeout_ms)):
                raise StoreError(f"broker: it stopped answering while {topic} was being read")
            yield from (record.value or b"" for batch in batches.values() for record in batch)
