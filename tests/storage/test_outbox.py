"""What the outbox tells a reader, whatever the order of requests, and when they come at once."""

from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import pytest

from resight.matches import match_events
from resight.matches.backgrounds import Neighbour, Neighbourhood
from resight.settings import Settings
from resight.storage.catalog import Catalog, outbox, videos
from resight.storage.catalog.analyses import ObjectKey
from resight.storage.files import Fingerprint
from resight.v1.analysis_pb2 import Features
from resight.v1.events_pb2 import MatchEvent
from resight.v1.upload_pb2 import VISIBILITY_PRIVATE, VISIBILITY_PUBLIC, Upload
from resight.v1.video_pb2 import STATUS_PENDING
from resight.videos import results, revisions
from tests.servers import on_both_catalogs

FILE = Fingerprint("stamp", "sha256")


@pytest.fixture
def catalog(tmp_path, catalog_url):
    catalog = Catalog.open(Settings(data=tmp_path, catalog=catalog_url, kafka="never reached"))
    yield catalog
    catalog.close()


def add(catalog, video_id, matching=()):
    upload = Upload(video_id=video_id, revision=1, uri="file:///a")
    revisions.accept(catalog, upload, FILE)
    near = [Neighbour(ObjectKey(other, 1, "dog"), "dog", "animal", 0) for other in matching]
    found = [Neighbourhood(ObjectKey(video_id, 1, "dog"), "dog", "animal", near, Settings())]
    results.finish(catalog, Features(upload=upload), found)


def read(catalog, held):
    """Empty the outbox into a reader's set of (video, other video)."""
    entries = outbox.lease(catalog, 10_000, for_s=60)
    for event in (
        MatchEvent.FromString(entry.event) for entry in entries if entry.topic == match_events.TOPIC
    ):
        (held.discard if event.retracted else held.add)((event.video_id, event.other_video_id))
    outbox.remove(catalog, entries)
    return held


def test_nothing_is_queued_without_kafka(stores):
    add(stores.catalog, "a")
    add(stores.catalog, "b", matching="a")
    assert outbox.size(stores.catalog) == 0


@on_both_catalogs
def test_sequences_rise_after_the_outbox_is_emptied_and_a_lease_keeps_others_off(catalog):
    add(catalog, "a")
    add(catalog, "b", matching="a")
    first = outbox.lease(catalog, 10, for_s=60)
    assert sorted(entry.topic for entry in first) == ["matches", "matches", "verdicts", "verdicts"]
    assert outbox.lease(catalog, 10, for_s=60) == []
    outbox.remove(catalog, first)
    revisions.delete(catalog, Upload(video_id="a", revision=2, delete=True))
    assert outbox.lease(catalog, 10, for_s=60)[0].sequence > first[-1].sequence


@on_both_catalogs
def test_changes_to_both_sides_at_once_leave_the_reader_right(catalog):
    names, held = "abcd", set()
    for number, name in enumerate(names):
        add(catalog, name, matching=names[:number])
    with ThreadPoolExecutor(len(names)) as pool:
        for revision in range(2, 34):
            changes = [
                Upload(video_id=name, revision=revision, visibility=1 + (revision * 5 >> number) % 2)
                for number, name in enumerate(names)
            ]
            list(pool.map(lambda change: revisions.describe(catalog, change), changes))
            public = [change.video_id for change in changes if change.visibility == VISIBILITY_PUBLIC]
            assert read(catalog, held) == set(permutations(public, 2))
    assert {(event.video_id, event.other_video_id) for event in match_events.standing(catalog)} == held


def test_private_holds_in_any_order_of_delivery(catalog):
    for number, order in enumerate(permutations(range(3))):
        video_id = str(number)
        requests = [
            Upload(video_id=video_id, revision=1, uri="file:///a", visibility=VISIBILITY_PUBLIC),
            Upload(video_id=video_id, revision=2, visibility=VISIBILITY_PRIVATE),
            Upload(video_id=video_id, revision=3, uri="file:///a", uploader_id="u"),
        ]
        for request in (requests[position] for position in order):
            revisions.describe(catalog, request)
            if request.uri:
                revisions.accept(catalog, request, FILE)
        record = videos.record_of(catalog, video_id)
        assert (record.status, record.is_private, record.uploader_id) == (STATUS_PENDING, True, "u")


def test_a_description_alone_makes_no_video(catalog):
    revisions.describe(catalog, Upload(video_id="a", revision=1, visibility=VISIBILITY_PRIVATE))
    assert (videos.record_of(catalog, "a"), list(videos.all_ids(catalog))) == (None, [])
