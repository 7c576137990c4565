import secrets
from contextlib import closing

from resight.consumers.kafka.brokers import create_topics
from resight.consumers.kafka.producer import Producer
from resight.settings import Settings
from resight.storage.catalog import videos
from resight.submissions.backlog import lags
from resight.v1.upload_pb2 import Upload
from resight.videos import revisions
from tests.servers.server import wait_for


def test_failures_are_listed_with_their_causes(site):
    assert "All caught up" in site.page("/pipeline").text
    site.upload("bad one", b"broken")
    text = site.page("/pipeline").text
    assert "bad one" in text
    assert "not a video" in text


def test_a_finished_video_whose_newer_file_was_not_read_is_listed_with_the_cause(site, stores):
    site.upload("finished", b"mug")
    revision = revisions.next_revision(videos.record_of(stores.catalog, "finished"))
    revisions.fail(
        stores.catalog, Upload(video_id="finished", uri="file:///b", revision=revision), "it has gone"
    )
    for address in "/pipeline", "/videos?status=unread", "/video?id=finished":
        assert "it has gone" in site.page(address).text
    assert "All caught up" not in site.page("/pipeline").text


def test_with_kafka_it_shows_what_waits_for_each_stage(fake_vision, kafka, start, settings, stores):
    given = {"kafka": kafka.address, "topics": {"prefix": f"t{secrets.token_hex(4)}", "partitions": 2}}
    site = start(**given)
    assert "could not be asked" in site.page("/pipeline").text

    with_kafka = Settings(data=settings.data, **given)
    create_topics(with_kafka)
    with closing(Producer(with_kafka)) as producer:
        uploads = [Upload(video_id=name, uri="file:///a.mp4", revision=1) for name in "abc"]
        producer.send_uploads(uploads, stores.catalog)
    # A new broker takes a moment to elect its group coordinator.
    wait_for(lambda: "could not be asked" not in site.page("/pipeline").text, "the lags")
    assert lags(with_kafka)["live"] == {"shots": 3, "tracklets": 0, "features": 0, "matcher": 0}
