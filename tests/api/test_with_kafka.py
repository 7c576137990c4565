"""A server in this process, and workers in another, on the real broker."""

import pytest

from resight.admin.doctor import examine
from resight.settings.kafka import BrokerSettings
from resight.storage.blobs import Blobs
from resight.submissions import kafka_queue
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_DONE, STATUS_PENDING
from resight.videos.inbox import Inbox
from tests.api.client import refused
from tests.servers.server import wait_for
from tests.service import Service


@pytest.fixture
def service(kafka, tmp_path, uploads):
    with Service(kafka, tmp_path) as service:
        yield service
        service.print_logs()


def test_submissions_reach_the_workers_and_deletions_reach_the_topic(
    serve, service, monkeypatch, fake_vision
):
    monkeypatch.setattr(kafka_queue, "TIDY_INTERVAL_S", 0.2)
    inbox = Inbox(Blobs.open(service.settings))
    inbox.add(Upload(video_id="left over", uri=service.write("left.mp4", "dog"), revision=1))
    client = serve(kafka=service.settings.kafka, topics=service.settings.topics)
    submitted = [client.submit("a", "cat"), client.stream("b", b"cat" + b" " * 2_000_000)]
    client.stream("doomed", b"cat")
    client.DeleteVideo(video_id="doomed")
    assert client.GetMatches(video_id="b").matches.status == STATUS_PENDING

    service.start()
    assert [client.finished(each).status for each in submitted] == [STATUS_DONE] * 2
    assert service.settled("left over") == [STATUS_DONE]
    assert client.named_by("a") == {"b"}
    assert not fake_vision.decoded
    wait_for(lambda: not inbox.requests() and service.published_for("a") == ["b"])

    client.DeleteVideo(video_id="b")
    service.drain()
    assert service.published() == {}
    assert service.letters() == []
    with refused("NOT_FOUND"):
        client.GetVideo(video_id="doomed")


def test_without_its_topics_a_submission_is_refused_and_doctor_says_why(serve, kafka):
    client = serve(kafka=kafka.address, topics={"prefix": kafka.new_prefix()}, broker={"timeout_s": 2})
    with refused("UNAVAILABLE"):
        client.submit("a", "cat")
    assert not client.ListVideos().videos
    patient = client.settings.model_copy(update={"broker": BrokerSettings()})
    [fault] = [finding for finding in examine(patient, {}) if not finding.ok]
    assert (fault.part, "resight topics create" in fault.detail) == ("kafka", True)
