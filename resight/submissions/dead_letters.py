"""Sending failed uploads through the stages again."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing

from resight.consumers.kafka.producer import Producer
from resight.settings import Settings
from resight.storage.catalog import Catalog, videos
from resight.v1.events_pb2 import DeadLetter
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_FAILED


def request_to_replay(catalog: Catalog, letter: DeadLetter) -> Upload | None:
    """None if the event was malformed, or if its video has since been mended, replaced or deleted."""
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
