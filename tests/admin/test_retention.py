import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event

from resight.admin import retention
from resight.admin.audit import Audit
from resight.consumers.pipeline import Pipeline
from resight.storage.catalog import videos
from resight.v1.upload_pb2 import Upload
from tests.servers import on_both_catalogs


def days_ago(days):
    return int((time.time() - days * 86400) * 1000)


@pytest.fixture
def send(settings, stores, fake_vision, tmp_path):
    pipeline = Pipeline(settings, stores)

    def send(video_id, text, revision):
        (tmp_path / video_id).write_text(text)
        upload = Upload(video_id=video_id, uri=(tmp_path / video_id).as_uri(), revision=revision)
        pipeline.submit(upload, trusted=True).result()

    yield send
    pipeline.close()


@on_both_catalogs
def test_old_videos_go_once_and_no_replay_brings_them_back(send, stores, settings, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    old = days_ago(31)
    texts = {"a": "tapir", "b": "tapir dog", "c": "tapir cut", "d": "broken"}
    for video_id, text in texts.items():
        send(video_id, text, old)
    send("young", "dog", days_ago(29))
    assert retention.expire(stores, 30, "ana", dry_run=True) == 4

    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(lambda _: retention.expire(stores, 30, "ana"), range(3))) == 4
    for video_id, text in texts.items():
        send(video_id, text, old)
    assert list(videos.all_ids(stores.catalog)) == ["young"]
    assert sorted(record.subject for record in Audit(stores.catalog).records(actor="ana")) == list(texts)
    blobs = [path for path in (settings.data / "blobs").rglob("*") if path.is_file()]
    assert blobs
    assert not any(b"tapir" in path.read_bytes() for path in blobs)


def test_a_platforms_own_revisions_go_on_counting(send, stores):
    send("a", "dog", 1)
    assert retention.expire(stores, 1, "ana") == 0
    assert retention.expire(stores, 1e-9, "ana") == 1
    send("a", "cat", 2)
    assert list(videos.all_ids(stores.catalog)) == ["a"]


def test_a_look_for_old_videos_reads_no_others(stores):
    asked = []
    event.listen(stores.catalog._engine, "before_cursor_execute", lambda *call: asked.append(call[2:4]))
    retention.expire(stores, 30, "ana", dry_run=True)
    query, parameters = asked[-1]
    with stores.catalog.reading() as connection:
        plan = connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {query}", parameters).all()
    assert "SEARCH videos USING INDEX ix_videos_arrived_at" in str(plan)
