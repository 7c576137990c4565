"""Uploads and blobs on a real S3 server."""

import pytest

from resight.admin.doctor import examine
from resight.errors import StoreError, VideoError
from resight.settings import Settings
from resight.storage.blobs import Blobs
from resight.storage.buckets import objects_under
from resight.v1.upload_pb2 import Upload
from resight.videos.fetching import FetchError, fetch
from resight.videos.inbox import Inbox
from tests.servers.s3 import ACCESS_KEY, SECRET_KEY


@pytest.fixture(scope="module")
def bucket(s3):
    return s3.new_bucket()


@pytest.fixture
def on_s3(s3, bucket, tmp_path):
    def settings(secret=SECRET_KEY, **more):
        stores = {"s3_endpoint": s3.endpoint, "s3_access_key_id": ACCESS_KEY, "s3_secret_access_key": secret}
        places = {"blobs": f"s3://{bucket}/blobs", "upload_roots": [f"s3://{bucket}/in"]}
        return Settings(data=tmp_path, stores=stores, **places, **more)

    return settings


def read(uri, settings):
    with fetch(uri, settings) as path:
        return path.read_bytes()


@pytest.mark.parametrize("name", ["a.mp4", "my clip #1 (é)+50%20?.mp4"])
def test_a_key_is_taken_as_it_is_typed(s3, bucket, on_s3, name):
    s3.store(bucket).put(f"in/{name}", name.encode())
    assert read(f"s3://{bucket}/in/{name}", on_s3()) == name.encode()


def test_a_folder_is_listed_with_each_key_as_it_is_typed(s3, bucket, on_s3):
    keys = ["listed/a b+é%20.mp4", "listed/deeper/c.mp4"]
    tags = [s3.store(bucket).put(key, b"bytes")["e_tag"] for key in [*keys, "listed too.mp4"]]
    assert dict(objects_under(bucket, "listed", on_s3())) == dict.fromkeys(keys, f"5:{tags[0]}")


def test_failed_fetches_name_their_cause(s3, bucket, on_s3):
    s3.store(bucket).put("in/large", bytes(11))
    with pytest.raises(VideoError, match="too large"):
        read(f"s3://{bucket}/in/large", on_s3(video={"limits": {"max_bytes": 10}}))
    with pytest.raises(FetchError, match="no file at"):
        read(f"s3://{bucket}/in/later", on_s3())
    with pytest.raises(FetchError, match="could not be fetched") as failure:
        read(f"s3://{bucket}/in/large", on_s3(secret="WRONG"))
    assert "WRONG" not in str(failure.value)


def test_blobs_are_read_in_ranges_and_swept(on_s3):
    blobs = Blobs.open(on_s3())
    old, new = (blobs.put(Upload(video_id="a", revision=revision), "x", b"0123456789") for revision in (1, 2))
    blobs.sweep("a", before=2)
    assert blobs.get_ranges(new, [1, 7], [2, 3]) == [b"12", b"789"]
    with pytest.raises(StoreError):
        blobs.get(old)


def test_streamed_bytes_reach_a_worker_through_the_bucket(on_s3, tmp_path):
    inbox, upload, content = Inbox(Blobs.open(on_s3())), Upload(video_id="a"), bytes(range(256)) * 50_000
    (tmp_path / "file").write_bytes(content)
    ticket = inbox.add(upload, tmp_path / "file")
    assert inbox.requests() == {ticket: upload}
    assert read(upload.uri, on_s3()) == content
    inbox.remove(ticket)
    with pytest.raises(VideoError, match="no longer kept"):
        read(upload.uri, on_s3())


def test_doctor_notices_a_wrong_key(on_s3, bucket):
    assert all(finding.ok for finding in examine(on_s3(), {}))
    faults = [finding.part for finding in examine(on_s3(secret="WRONG"), {}) if not finding.ok]
    assert faults == ["blobs", f"upload root s3://{bucket}/in"]
