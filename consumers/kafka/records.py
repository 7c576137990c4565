"""Turns the records of a stage's topic into jobs."""

import time

from google.protobuf.message import DecodeError
from kafka.consumer.fetcher import ConsumerRecord

from resight.consumers.jobs import Analysis, Job
from resight.consumers.kafka.upload_events import RefusedReportError, RefusedUploadError, read_request
from resight.errors import EventError
from resight.v1.analysis_pb2 import Features, Shots, Tracklets
from resight.v1.upload_pb2 import Upload
from resight.videos.requests import checked

RECEIVED_HEADER = "resight-received-ms"
"""This header carries the time of an upload's event through the stages."""
REMEMBERED_VIDEOS = 1000
EXCERPT_BYTES = 500
_READS: dict[str, type[Analysis]] = {"tracklets": Shots, "features": Tracklets, "matcher": Features}


class RecordParser:
    """Turns records into jobs, and never blocks. One thread gives it each partition's records in order."""

    def __init__(self, stage: str) -> None:
        self._stage, self._reads = stage, _READS.get(stage)
        self._latest: dict[tuple[int, str], tuple[int, int, int]] = {}

    def __call__(self, record: ConsumerRecord) -> Job:
        value = record.value or b""
        written_ms = record.timestamp if record.timestamp > 0 else time.time_ns() // 1_000_000
        (message, refusal), report_fault = self._read(value), ""
        if isinstance(refusal, RefusedReportError):
            refusal, report_fault = None, str(refusal)
        if isinstance(message, Upload) and not message.revision and (message.uri or not refusal):
            message.revision = self._revision(record, message.video_id, written_ms)
        carried = dict(record.headers).get(RECEIVED_HEADER) or b""
        received_ms = int(carried) if carried.isdigit() and len(carried) < 20 else written_ms
        position = f"{record.topic}/{record.partition}/{record.offset}"
        return Job(position, self._stage, message, received_ms, refusal, value[:EXCERPT_BYTES], report_fault)

    def _read(self, value: bytes) -> tuple[Upload | Analysis, EventError | None]:
        try:
            if not self._reads:
                return read_request(value), None
            message = self._reads.FromString(value)
            checked(message.upload)
            return message, None
        except (RefusedUploadError, RefusedReportError) as error:
            return error.upload, error
        except EventError as error:
            return Upload(video_id=error.video_id), error
        except (DecodeError, RecursionError) as error:
            return Upload(), EventError(f"the event is not what this topic holds: {error}")

    def _revision(self, record: ConsumerRecord, video_id: str, written_ms: int) -> int:
        """Use the record's time, raised if need be so that requests of one millisecond keep their order."""
        key, revision = (record.partition, video_id), written_ms
        if latest := self._latest.pop(key, None):
            latest_offset, latest_ms, latest_revision = latest
            if record.offset > latest_offset and written_ms >= latest_ms:
                revision = max(written_ms, latest_revision + 1)
        self._latest[key] = record.offset, written_ms, revision
        if len(self._latest) > REMEMBERED_VIDEOS:
            del self._latest[next(iter(self._latest))]
        return revision
