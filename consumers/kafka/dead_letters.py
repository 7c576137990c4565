"""Writes dead letters, reads them, and sends their uploads through the stages again."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime

from google.protobuf.message import DecodeError
from kafka import KafkaConsumer, TopicPartition

from resight.consumers.jobs import Job
from resight.consumers.kafka.brokers import (
    DEAD_LETTERS,
    TopicNames,
    broker_faults,
    check_topics,
    client_options,
    connect,
    milliseconds,
)
from resight.consumers.kafka.producer import Producer
from resight.errors import BrokerError
from resight.logs import without_queries
from resight.settings import Settings
from resight.storage.catalog import Catalog, videos
from resight.storage.catalog.videos import Record
from resight.v1.events_pb2 import FAULT_EVENT, DeadLetter, Fault
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_DELETED, STATUS_FAILED
from resight.videos.requests import outranking_revision, outranking_visibility
from resight.videos.revisions import CLOCK_MS, storable
from resight.videos.uris import without_secrets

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
    for value in read_topic(settings, TopicNames(settings.topics.prefix).topic(DEAD_LETTERS)):
        try:
            letter = DeadLetter.FromString(value)
        except DecodeError:
            logger.warning("Skipped a record that is no dead letter.")
        else:
            letters[letter.position] = letter
    return sorted(letters.values(), key=lambda letter: letter.failed_at.ToNanoseconds())


def read_topic(settings: Settings, topic: str) -> Iterator[bytes]:
    """Read a topic from its start to where it ends now, outside any group."""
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


def request_to_replay(catalog: Catalog, letter: DeadLetter) -> Upload | None:
    """Return None if the event was malformed, or its video has since been mended, replaced or deleted."""
    if not letter.HasField("upload"):
        return None
    request = Upload()
    request.CopyFrom(letter.upload)
    if record := videos.record_of(catalog, letter.video_id):
        if record.fetch_error:
            return request if request.revision == record.newest_revision else None
        is_current = request.revision in (record.revision, record.newest_revision)
        if record.status != STATUS_FAILED or not is_current:
            return None
        # Under the revision that it had, so that no replay outranks a later request.
        request.revision, request.uri = record.newest_revision, record.uri or request.uri
    return request


def replay(settings: Settings, catalog: Catalog, letters: Iterable[DeadLetter]) -> list[str]:
    """Send each video that is still failed to its lane's first stage, and return their ids."""
    lanes: dict[str, dict[str, Upload]] = defaultdict(dict)
    for letter in letters:
        if request := request_to_replay(catalog, letter):
            lanes[letter.lane][letter.video_id] = request
    with closing(Producer(settings)) as producer:
        for lane, requests in lanes.items():
            producer.send_uploads(list(requests.values()), catalog, lane)
    return [video_id for requests in lanes.values() for video_id in requests]
