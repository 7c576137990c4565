"""Writing and reading dead letters."""

import logging
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime

from google.protobuf.message import DecodeError
from kafka import KafkaConsumer, TopicPartition

from resight.consumers.jobs import Job
from resight.consumers.kafka.connection import broker_faults, client_options, connect, milliseconds
from resight.consumers.kafka.topics import DEAD_LETTERS, Names, check_topics
from resight.errors import BrokerError
from resight.logs import without_queries
from resight.settings import Settings
from resight.storage.catalog.videos import Record
from resight.v1.events_pb2 import FAULT_EVENT, DeadLetter, Fault
from resight.v1.video_pb2 import STATUS_DELETED
from resight.videos.fetching.roots import without_secrets
from resight.videos.requests import outranking_revision, outranking_visibility
from resight.videos.revisions import CLOCK_MS, storable

logger = logging.getLogger(__name__)

CAUSE_CHARACTERS = 4000


def letter_about(job: Job, lane: str, fault: Fault.ValueType, cause: str) -> DeadLetter:
    letter = DeadLetter(
        video_id=job.upload.video_id,
        stage=job.stage,
        lane=lane,
        fault=fault,
        cause=storable(cause)[:CAUSE_CHARACTERS],
        position=job.position,
    )
    letter.failed_at.FromDatetime(datetime.now(UTC))
    if fault == FAULT_EVENT:
        letter.excerpt = without_queries(job.excerpt.decode(errors="replace"))
    else:
        letter.upload.CopyFrom(job.upload)
        letter.upload.uri = without_secrets(job.upload.uri)
    return letter


def why_void(job: Job, record: Record) -> str | None:
    """Say why an upload event loses to an earlier request. One that is merely late needs no letter.

    A revision by the clock, such as resight's own commands give, tells when its request was made.
    """
    upload, deleted = job.upload, record.status == STATUS_DELETED
    whole = outranking_revision(record, upload)
    winner = whole or outranking_visibility(record, upload)
    if not winner or (deleted and upload.delete):
        return None
    if winner in CLOCK_MS:
        came_later = job.received_ms > winner and (deleted or upload.revision not in CLOCK_MS)
    else:
        came_later = deleted and upload.revision == winner  # retention deletes under the video's own revision
    if not came_later:
        return None
    return (
        f"the {'event' if whole else 'visibility'} is void, since its revision {upload.revision} loses to "
        f"the revision {winner} of an earlier {'deletion' if deleted else 'request'}: "
        "send it again with a higher revision, or with none"
    )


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
                raise BrokerError(f"broker: it stopped answering while {topic} was being read")
            yield from (record.value or b"" for batch in batches.values() for record in batch)
