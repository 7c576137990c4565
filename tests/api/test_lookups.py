import threading
from datetime import UTC, datetime

import pytest
from prometheus_client import REGISTRY

from resight import paging
from resight.consumers.matcher import MatcherStage
from resight.errors import StoreError
from resight.matches import match_listing
from resight.storage.files import Fingerprint
from resight.v1.analysis_pb2 import Box, Object, Shot, Tracklet
from resight.v1.upload_pb2 import VISIBILITY_PRIVATE, VISIBILITY_PUBLIC, Upload
from resight.v1.video_pb2 import STATUS_DONE, STATUS_FAILED, STATUS_PENDING
from resight.videos import revisions
from tests.api.client import refused
from tests.fakes import features_of
from tests.servers import on_both_catalogs


@pytest.fixture
def record(settings, stores):
    """Put a video straight into the stores."""

    def put(video_id, things, change=lambda features: None, revision=1, **fields):
        features = features_of(Upload(video_id=video_id, revision=revision, **fields), things)
        change(features)
        revisions.accept(stores.catalog, features.upload, Fingerprint("", str(revision)))
        MatcherStage(settings, stores)(features)
        return features

    return put


@on_both_catalogs
def test_unknown_pending_failed_and_no_matches_are_four_answers(client, fake_vision):
    at = datetime(2026, 5, 1, 12, tzinfo=UTC)
    lonely = client.add("lonely", "cat", uploader_id="ann", uploaded_at=at)
    assert (lonely.uploader_id, lonely.uploaded_at.ToDatetime(UTC)) == ("ann", at)
    assert client.add("bad", "broken").error == "not a video"
    go_on = threading.Event()
    fake_vision.while_tracking = lambda shots: go_on.wait(60)
    client.submit("slow", "dog")

    batch = client.BatchGetMatches(video_ids=["lonely", "nobody", "slow", "bad"])
    similar = client.FindSimilarObjects(video_id="slow", object_id="any").matches
    go_on.set()
    assert [each.matches.status for each in batch.results] == [STATUS_DONE, STATUS_PENDING, STATUS_FAILED]
    assert not any(each.matches.objects for each in batch.results)
    assert batch.unknown_video_ids == ["nobody"]
    assert similar.status == STATUS_PENDING
    assert [video.video_id for video in client.ListVideos(status=STATUS_FAILED).videos] == ["bad"]
    with refused("NOT_FOUND", "no major object"):
        client.FindSimilarObjects(video_id="lonely", object_id="none")


@on_both_catalogs
def test_no_lookup_returns_a_deleted_video_even_before_its_points_are_swept(client, stores):
    for video_id in "abc":
        client.add(video_id, f"cat {video_id}")
    assert client.named_by("a") == {"b", "c"}

    assert client.DeleteVideo(video_id="b").existed
    assert not client.DeleteVideo(video_id="b").existed
    revisions.delete(stores.catalog, Upload(video_id="c", delete=True, revision=2**62))

    assert client.named_by("a") == set()
    assert [video.video_id for video in client.ListVideos().videos] == ["a"]
    assert client.BatchGetMatches(video_ids=["b", "c"]).unknown_video_ids == ["b", "c"]
    for call in (client.GetVideo, client.GetMatches, client.FindSimilarObjects):
        with refused("NOT_FOUND", "no video has the id c"):
            call(video_id="c")


@on_both_catalogs
def test_a_private_video_is_never_named_by_another(client, fake_vision):
    client.add("older", "cat")
    client.add("secret", "cat x", visibility=VISIBILITY_PRIVATE)
    client.add("newer", "cat y")
    assert (client.named_by("older"), client.named_by("newer")) == ({"newer"}, {"older"})
    assert client.named_by("secret") == {"older", "newer"}

    client.SubmitVideo(upload=Upload(video_id="secret", visibility=VISIBILITY_PUBLIC))
    client.SubmitVideo(upload=Upload(video_id="newer", visibility=VISIBILITY_PRIVATE))
    assert client.named_by("older") == {"secret"}
    assert len(fake_vision.decoded) == 3


def test_private_videos_do_not_crowd_out_similar_objects(client, record):
    ours = record("ours", ["cat"])
    record("public", ["dog"])
    for number in range(60):
        record(f"private {number}", ["cat"], visibility=VISIBILITY_PRIVATE)
    [match] = client.FindSimilarObjects(
        video_id="ours", object_id=ours.objects[0].object_id, top=1
    ).matches.objects
    assert (match.other_video_id, match.confident) == ("public", False)


@on_both_catalogs
def test_pages_hold_everything_once_and_in_order(client, record):
    names = [f"vidéo/{number}'; --" for number in range(8)]
    for name in names:
        record(name, ["cat", "dog"])
    pages = client.pages("GetMatches", video_id=names[3], page_size=3)
    paged = [match for page in pages for match in page.matches.objects]
    assert [len(page.matches.objects) for page in pages] == [3, 3, 3, 3, 2]
    assert paged == list(client.GetMatches(video_id=names[3]).matches.objects)
    assert [match.score for match in paged] == sorted((match.score for match in paged), reverse=True)
    assert [
        video.video_id for page in client.pages("ListVideos", page_size=4) for video in page.videos
    ] == names

    [first] = client.BatchGetMatches(video_ids=[names[3]], page_size=3).results
    assert first == pages[0]


def test_a_batch_of_long_ids_stays_under_the_limit_of_a_message(client, record):
    names = [f"{number:01000}" for number in range(30)]
    for name in names:
        record(name, ["cat", "dog"])
    batch = client.BatchGetMatches(video_ids=[names[0]] * 100)
    rest = client.GetMatches(video_id=names[0], page_token=batch.results[0].next_page_token)
    assert len(batch.results[0].matches.objects) + len(rest.matches.objects) == 58


def test_a_long_video_comes_in_pages_that_fit(client, record):
    def lengthen(features):
        boxes = [Box(time_s=number / 8, x=0.1, y=0.1, w=0.5, h=0.5) for number in range(150_000)]
        features.shots.extend(Shot(start_s=number, end_s=number + 1) for number in range(3600))
        features.objects[0].tracklets.append(Tracklet(shot=1, boxes=boxes))
        short = [Tracklet(shot=number, boxes=boxes[:20]) for number in range(10)]
        features.objects.extend(Object(object_id=str(number), tracklets=short) for number in range(500))

    def boxes_of(objects):
        return {
            (found.object_id, found.label, tracklet.shot, box.time_s)
            for found in objects
            for tracklet in found.tracklets
            for box in tracklet.boxes
        }

    features = record("long", ["cat"], lengthen)
    pages = client.pages("GetVideo", video_id="long")
    assert features.ByteSize() > 2 * paging.PAGE_BYTES
    assert [shot for page in pages for shot in page.video.shots] == list(features.shots)
    assert boxes_of(found for page in pages for found in page.video.objects) == boxes_of(features.objects)
    assert len(client.GetVideo(video_id="long", omit_boxes=True).video.objects) == 501

    record("long", ["dog"], revision=2)
    with refused("ABORTED", "has changed"):
        client.GetVideo(video_id="long", page_token=pages[0].next_page_token)


@on_both_catalogs
def test_bad_requests_name_their_cause(client, uploads):
    client.add("a", "cat")
    for video_id in ("", "a\0", "é" * 5000):
        with refused("INVALID_ARGUMENT", "video_id"):
            client.GetMatches(video_id=video_id)
    for token in ("junk", "é", paging.write_token(1.5), paging.write_token("\0"), "Ingi"):
        with refused("INVALID_ARGUMENT", "page_token"):
            client.ListVideos(page_token=token)
    with refused("INVALID_ARGUMENT", "at most 100"):
        client.BatchGetMatches(video_ids=["a"] * 101)
    with refused("NOT_FOUND"):
        client.GetVideo(video_id=str(next(uploads.iterdir())))


@pytest.mark.parametrize(("fault", "code"), [(StoreError, "UNAVAILABLE"), (KeyError, "INTERNAL")])
def test_our_own_faults_are_counted_and_keep_their_cause_in_the_log(client, monkeypatch, fault, code):
    def count():
        return (
            REGISTRY.get_sample_value("resight_grpc_calls_total", {"method": "GetMatches", "code": code}) or 0
        )

    def break_down(*_):
        raise fault("db.internal")

    before = count()
    monkeypatch.setattr(match_listing, "matches_of", break_down)
    with refused(code) as refusal:
        client.GetMatches(video_id="a")
    assert "db.internal" not in refusal.value.details()
    assert count() == before + 1
