"""Writes upload events for files that the platform did not announce, and carries on where it stopped."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import islice

from sqlalchemy import select

from resight.consumers.kafka.brokers import check_topics
from resight.consumers.kafka.producer import Producer
from resight.errors import VideoError
from resight.settings import Settings
from resight.storage.catalog import videos
from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.schema import submissions
from resight.submissions.sources import FoundRequest
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_FAILED, STATUS_PENDING, Outcome
from resight.videos import revisions
from resight.videos.requests import checked
from resight.videos.uris import locate, without_secrets

BATCH = 500
"""So many events are acknowledged and noted together. An interruption repeats at most this many."""


def submit_events(
    settings: Settings, catalog: Catalog, found: Iterable[FoundRequest], lane: str, again: bool = False
) -> Iterator[Outcome]:
    """Yield an outcome for each: pending once it is sent, unchanged if it was sent before, or failed."""
    check_topics(settings, lane)
    remaining = iter(found)
    with closing(Producer(settings)) as producer:
        while batch := list(islice(remaining, BATCH)):
            admitted = []
            for each in batch:
                try:
                    admitted.append((_admit(each, settings), each.stamp))
                except VideoError as error:
                    yield Outcome(video_id=each.origin, status=STATUS_FAILED, error=str(error))
            sent = {} if again else _last_sent(catalog, [each.video_id for each, _ in admitted])
            requests: list[Upload] = []
            digests: dict[str, str] = {}
            for request, stamp in admitted:
                digest = _digest(request, stamp)
                if sent.get(request.video_id) == digest:
                    yield Outcome(video_id=request.video_id, unchanged=True)
                else:
                    sent[request.video_id] = digests[request.video_id] = digest
                    requests.append(request)
            if requests:
                _give_revisions(requests, catalog)
                producer.send_uploads(requests, catalog, lane)
                _note_sent(catalog, digests)
            yield from (Outcome(video_id=request.video_id, status=STATUS_PENDING) for request in requests)


def _give_revisions(requests: list[Upload], catalog: Catalog) -> None:
    """Of two requests for one video, the later wins."""
    latest: dict[str, int] = {}
    for request in requests:
        if not request.revision:
            now = revisions.next_revision(videos.record_of(catalog, request.video_id))
            request.revision = latest[request.video_id] = max(now, latest.get(request.video_id, 0) + 1)


def _admit(found: FoundRequest, settings: Settings) -> Upload:
    """Refuse at once what the workers would, if this process knows their roots."""
    if isinstance(found.request, VideoError):
        raise found.request
    if settings.upload_roots and found.request.uri and not found.request.delete:
        locate(found.request.uri, settings.upload_roots)
    return checked(found.request)


def _digest(request: Upload, stamp: str) -> str:
    """A fresh signature on the same URL is no new request."""
    unsigned = Upload.FromString(request.SerializeToString())
    unsigned.uri = without_secrets(request.uri)
    return hashlib.sha256(stamp.encode() + unsigned.SerializeToString(deterministic=True)).hexdigest()[:32]


def _last_sent(catalog: Catalog, video_ids: Iterable[str]) -> dict[str, str]:
    """Read the digest of each video's last request."""
    with catalog.reading() as connection:
        rows = connection.execute(select(submissions).where(submissions.c.video_id.in_(video_ids)))
        return {row.video_id: row.digest for row in rows}


def _note_sent(catalog: Catalog, digests: Mapping[str, str]) -> None:
    rows = [{"video_id": video_id, "digest": digest} for video_id, digest in sorted(digests.items())]
    with catalog.writing() as connection:
        connection.execute(submissions.delete().where(submissions.c.video_id.in_(digests)))
        connection.execute(insert_new(connection, submissions), rows)
