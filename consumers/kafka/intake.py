"""Turns the records of one stage's topic into jobs."""

import time
import uuid
from dataclasses import dataclass, field

from google.protobuf.message import DecodeError
from kafka.consumer.fetcher import ConsumerRecord

from resight.consumers.kafka.requests import checked, read_request
from resight.errors import EventError
from resight.v1.analysis_pb2 import Features, Shots, Tracklets
from resight.v1.upload_pb2 import Upload

Analysis = Shots | Tracklets | Features

RECEIVED_HEADER = "resight-received-ms"
"""Carries the time of an upload's event through the stages."""
REMEMBERED_VIDEOS = 1000

_READS: dict[str, type[Analysis]] = {"tracklets": Shots, "features": Tracklets, "matcher": Features}


@dataclass(slots=True)
class Job:
    position: str
    value: bytes
    received_ms: int
    message: Upload | Analysis | EventError
    attempt: str = field(default_factory=lambda: uuid.uuid4().hex)
    unavailable_since: float | None = None
    """When its file was first found missing, by the monotonic clock."""
    suspected: bool = False
    """Whether some worker began it and never ended."""

    @property
    def upload(self) -> Upload:
        """Of an event that could not be read, as much as is known."""
        if isinstance(self.message, EventError):
            return Upload(video_id=self.message.video_id)
        return self.message if isinstance(self.message, Upload) else self.message.upload


class Intake:
    """Serves one thread, which gives it each partition's records in order. Never blocks."""

    def __init__(self, stage: str) -> None:
        self._reads = _READS.get(stage)
        self._latest: dict[tuple[int, str], tuple[int, int, int]] = {}

    def __call__(self, record: ConsumerRecord) -> Job:
        value = record.value or b""
        written_ms = record.timestamp if record.timestamp > 0 else time.time_ns() // 1_000_000
        message: Upload | Analysis | EventError
        try:
            if self._reads:
                message = self._reads.FromString(value)
                checked(message.upload)
            else:
                message = read_request(value)
                message.revision = message.revision or self._revision(record, message.video_id, written_ms)
        except EventError as error:
            message = error
        except DecodeError as error:
            message = EventError(f"the event is not what this topic holds: {error}")
        carried = dict(record.headers).get(RECEIVED_HEADER) or b""
        received_ms = int(carried) if carried.isdigit() and len(carried) < 20 else written_ms
        return Job(f"{record.topic}/{record.partition}/{record.offset}", value, received_ms, message)

    def _revision(self, record: ConsumerRecord, video_id: str, written_ms: int) -> int:
        """The record's time, raised if need be so that requests of one millisecond keep their order."""
        key, revision = (record.partition, video_id), written_ms
        if latest := self._latest.pop(key, None):
            latest_offset, latest_ms, latest_revision = latest
            if record.offset > latest_offset and written_ms >= latest_ms:
                revision = max(written_ms, latest_revision + 1)
        self._latest[key] = record.offset, written_ms, revision
        if len(self._latest) > REMEMBERED_VIDEOS:
            del self._latest[next(iter(self._latest))]
        return revision
