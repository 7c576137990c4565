import threading
import time

import grpc
import pytest
from prometheus_client import REGISTRY

from resight.consumers import poison_messages
from resight.consumers.matcher import MatcherStage
from resight.errors import ModelError, StoreError
from resight.storage.blobs import Blobs
from resight.submissions.local_queue import LocalQueue
from resight.v1.moderation_pb2 import ACTION_REVIEW
from resight.v1.upload_pb2 import VISIBILITY_PRIVATE, VISIBILITY_PUBLIC, Upload
from resight.v1.video_pb2 import STATUS_DONE, STATUS_FAILED, STATUS_PENDING
from resight.v1.video_service_pb2 import StreamVideoRequest
from resight.videos.inbox import Inbox
from tests.api.client import refused
from tests.servers import on_both_catalogs
from tests.servers.server import wait_for

ONE_AT_A_TIME = {"inference": {"cores": 1}, "pipeline": {"videos_per_core": 1}}


@pytest.fixture
def hold(fake_vision):
    """Videos stay in flight until this event is set."""
    go_on = threading.Event()
    fake_vision.while_tracking = lambda shots: go_on.wait(60)
    yield go_on
    go_on.set()


def inbox_of(client):
    return Blobs.open(client.settings).listing("v1/inbox")


def test_streamed_bytes_are_matched_and_then_removed(client):
    client.add("by uri", "cat")
    assert client.finished(client.stream("streamed", b"cat" + b" " * 12_000_000)).status == STATUS_DONE
    assert client.finished(client.stream("bad", b"broken")).status == STATUS_FAILED
    assert client.named_by("by uri") == {"streamed"}
    wait_for(lambda: not inbox_of(client))


def test_stages_are_measured_as_the_kafka_consumers_are(client):
    def counts():
        wanted = [("shots", "done"), ("shots", "failed"), ("matcher", "done"), ("matcher", "partial")]
        labels = [{"stage": stage, "lane": "live", "outcome": outcome} for stage, outcome in wanted]
        return [REGISTRY.get_sample_value("resight_videos_total", each) for each in labels]

    before = counts()
    for things in ("cat", "broken", "cut"):
        client.add(things, things)
    wait_for(lambda: counts() == [count + 1 for count in before])


def test_a_stream_that_is_cut_short_replaces_nothing(serve):
    client = serve(video={"limits": {"max_bytes": 100}})
    before = client.add("a", "cat")
    with refused("INVALID_ARGUMENT", "held 3 bytes"):
        client.stream("a", b"dog", size_bytes=50)
    for size_bytes in (101, 50):
        with refused("INVALID_ARGUMENT", "max_bytes"):
            client.stream("a", b"x" * 101, size_bytes)
    assert client.GetVideo(video_id="a").video == before
    wait_for(lambda: not inbox_of(client))


def test_stalled_streams_leave_threads_for_lookups_and_are_ended(serve):
    client, go_on = serve({"threads": 2}, fetching={"timeout_s": 2}), threading.Event()

    def stalling():
        yield StreamVideoRequest(upload=Upload(video_id="a"), size_bytes=10, chunk=b"cat")
        go_on.wait(60)

    streams = [client.stub.StreamVideo.future(stalling(), timeout=60) for _ in range(2)]
    assert not client.ListVideos().videos
    codes = {stream.code() for stream in streams}
    go_on.set()
    assert codes == {grpc.StatusCode.RESOURCE_EXHAUSTED, grpc.StatusCode.CANCELLED}


def test_bad_submissions_are_refused_at_once(client, uploads):
    uri = (uploads / "a.mp4").as_uri()
    for upload, cause in [
        (Upload(uri=uri), "video_id"),
        (Upload(video_id="a"), "uri"),
        (Upload(video_id="a", uri=uri, delete=True), "DeleteVideo"),
        (Upload(video_id="a", uri=uri, revision=-1), "revision"),
        (Upload(video_id="a", uri=uri, uploader_id="\0"), "uploader_id"),
        (Upload(video_id="a", uri=uri, uploader_id="u" * 3200), "uploader_id"),
        (Upload(video_id="a", uri=uri, uploaded_at={"seconds": 2**60}), "uploaded_at"),
        (Upload(video_id="a", uri=f"{uploads.as_uri()}/../a.mp4"), "outside the upload roots"),
        (Upload(video_id="a", uri=f"streamed:{'0' * 32}"), "must begin with"),
    ]:
        with refused("INVALID_ARGUMENT", cause):
            client.SubmitVideo(upload=upload)
    assert not client.ListVideos().videos


def test_a_file_may_come_late_but_not_as_a_link_out_of_the_roots(client, uploads, tmp_path):
    late, link = (
        client.SubmitVideo(upload=Upload(video_id=name, uri=(uploads / name).as_uri()))
        for name in ("late", "link")
    )
    assert client.GetVideo(video_id="late").video.status == STATUS_PENDING
    for name in ("draft", "secret"):
        (tmp_path / name).write_text("cat")
    (tmp_path / "draft").rename(uploads / "late")
    (uploads / "link").symlink_to(tmp_path / "secret")
    assert client.finished(late).status == STATUS_DONE
    assert "outside the upload roots" in client.finished(link).error


def test_a_file_that_never_comes_fails_and_delays_no_other(serve, uploads):
    client = serve(consumer={"fetch_patience_s": 1}, **ONE_AT_A_TIME)
    never = client.SubmitVideo(upload=Upload(video_id="never", uri=(uploads / "never").as_uri()))
    assert client.add("a", "cat").status == STATUS_DONE
    assert "there is no file at" in client.finished(never).error


@pytest.mark.parametrize(("method", "fault"), [("__call__", StoreError), ("prepare", ModelError)])
def test_a_fault_of_our_own_is_outlasted(serve, monkeypatch, method, fault):
    faults, working = [fault("down")] * 2, getattr(MatcherStage, method)

    def flaky(*arguments):
        if faults:
            raise faults.pop()
        return working(*arguments)

    monkeypatch.setattr(MatcherStage, method, flaky)
    assert serve().add("a", "cat").status == STATUS_DONE
    assert not faults


@on_both_catalogs
def test_a_full_queue_refuses_and_a_deletion_overtakes_what_waits(serve, hold, fake_vision):
    client = serve({"queue": 2}, **ONE_AT_A_TIME)
    first, _ = client.submit("first", "cat"), client.stream("doomed", b"cat")
    assert [video.status for video in client.ListVideos().videos] == [STATUS_PENDING] * 2
    for send in (lambda: client.submit("third", "cat"), lambda: client.stream("third", b"cat")):
        with refused("RESOURCE_EXHAUSTED", "api.queue"):
            send()

    assert client.DeleteVideo(video_id="doomed").existed
    assert len(inbox_of(client)) == 1
    again = client.submit("doomed", "dog")
    assert client.GetVideo(video_id="doomed").video.status == STATUS_PENDING
    hold.set()
    assert client.finished(first).status == client.finished(again).status == STATUS_DONE
    assert client.named_by("first") == set()


def test_a_queued_replacement_is_private_at_once_and_the_last_one_wins(serve, fake_vision):
    client, go_on = serve(**ONE_AT_A_TIME), threading.Event()
    client.add("a", "cat")
    client.add("b", "cat b")
    fake_vision.while_tracking = lambda shots: go_on.wait(60)
    client.submit("in the way", "x")
    client.submit("b", "dog", visibility=VISIBILITY_PRIVATE)
    last = client.submit("b", "bird")
    named = client.named_by("a")
    go_on.set()
    assert named == set()
    assert [found.label for found in client.finished(last).objects] == ["bird"]
    with refused("ABORTED", "higher revision"):
        client.submit("b", "fish", revision=1)


def test_a_request_that_its_revision_makes_void_is_refused(client):
    client.add("a", "cat", revision=5, visibility=VISIBILITY_PUBLIC)
    with refused("ABORTED", "higher revision 5"):
        client.SubmitVideo(upload=Upload(video_id="a", revision=4, visibility=VISIBILITY_PRIVATE))
    client.DeleteVideo(video_id="a", revision=6)
    with refused("ABORTED", "revision 6"):
        client.submit("a", "dog", revision=6)


def test_a_replacement_that_never_comes_keeps_the_results_and_is_not_allowed(serve, uploads):
    client = serve(consumer={"fetch_patience_s": 0})
    before = client.add("a", "cat")
    after = client.finished(client.SubmitVideo(upload=Upload(video_id="a", uri=(uploads / "never").as_uri())))
    assert (after.status, after.objects, "there is no file" in after.error) == (
        STATUS_DONE,
        before.objects,
        True,
    )
    assert client.GetVerdict(video_id="a").verdict.action == ACTION_REVIEW


def test_a_drain_finishes_the_video_in_flight_and_the_rest_resume(serve, fake_vision, monkeypatch):
    closing, close = [], LocalQueue.close
    monkeypatch.setattr(
        LocalQueue, "close", lambda queue, drain_s: (closing.append(queue), close(queue, drain_s))
    )
    fake_vision.while_tracking = lambda shots: wait_for(lambda: closing and closing[0]._closing, "the drain")
    client = serve(**ONE_AT_A_TIME)
    submitted = [client.submit("a", "cat"), client.stream("b", b"cat b"), client.submit("c", "cat c")]
    wait_for(lambda: fake_vision.decoded)
    client.stop_server()
    assert len(fake_vision.decoded) == 1

    client = serve()
    assert [client.finished(each).status for each in submitted] == [STATUS_DONE] * 3
    assert len(fake_vision.decoded) == 3
    assert client.named_by("a") == {"b", "c"}


def test_a_server_erases_videos_by_age(serve):
    client = serve(retention={"days": 1, "interval_s": 0.05})
    client.add("young", "dog")
    client.submit("old", "dog", revision=int((time.time() - 2 * 86400) * 1000))
    wait_for(lambda: [video.video_id for video in client.ListVideos().videos] == ["young"], "retention")


def test_a_video_that_keeps_killing_the_server_fails_and_its_neighbour_does_not(serve, stores, uploads):
    for name, alone in (("poison", True), ("neighbour", False)):
        (uploads / name).write_text("dog")
        ticket = Inbox(stores.blobs).add(Upload(video_id=name, uri=(uploads / name).as_uri(), revision=1))
        for death in "12345":
            poison_messages._begin_attempt(stores.catalog, f"inbox/{ticket}", death, alone)
    client = serve()
    wait_for(lambda: not Inbox(stores.blobs).requests(), "the inbox to empty")
    assert "5 workers died" in client.GetVideo(video_id="poison").video.error
    assert client.GetVideo(video_id="neighbour").video.status == STATUS_DONE
