import pytest

from resight.errors import ResightError, StoreError
from resight.settings.stores import StoreSettings
from resight.storage import packs
from resight.storage.blobs import Blobs
from resight.v1.upload_pb2 import Upload
from resight.video.results import Keyframe


def test_keyframes_come_back_in_the_order_asked_across_packs(tmp_path, monkeypatch):
    monkeypatch.setattr("resight.storage.packs.PACK_BYTES", 250)
    blobs = Blobs(tmp_path)
    jpegs = [bytes([n]) * (100 + n) for n in range(10)]
    writer = packs.KeyframeWriter(blobs, Upload(video_id="a", revision=1))
    for n, jpeg in enumerate(jpegs):
        writer.add(Keyframe(time_s=n, shot=0, jpeg=jpeg))
    stored = writer.finish()

    order = [9, 1, 0, 0, 4, 5, 2]
    assert list(packs.read_keyframes(blobs, [stored[n] for n in order])) == [jpegs[n] for n in order]
    assert len({keyframe.blob for keyframe in stored}) == 4


def test_sweep_removes_only_that_videos_older_revisions(tmp_path):
    blobs = Blobs(tmp_path.as_uri())
    old = blobs.put(Upload(video_id="a", revision=9), "test", b"old")
    new = blobs.put(Upload(video_id="a", revision=10), "test", b"new")
    other = blobs.put(Upload(video_id="b", revision=1), "test", b"other")

    blobs.sweep("a", before=10)

    assert (blobs.get(new), blobs.get(other)) == (b"new", b"other")
    with pytest.raises(StoreError):
        blobs.get(old)


def test_an_id_never_becomes_a_path(tmp_path):
    path = Blobs(tmp_path / "blobs").put(Upload(video_id="../../escape", revision=1), "test", b"x")
    assert "escape" not in path
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [tmp_path / "blobs" / path]


def test_a_range_of_a_file_outside_the_folder_is_not_read(tmp_path):
    (tmp_path / "outside.test").write_bytes(b"private")
    for path in "../outside.test", str(tmp_path / "outside.test"):
        with pytest.raises((StoreError, ValueError)):
            Blobs(tmp_path / "blobs").get_ranges(path, [0], [7])


@pytest.mark.parametrize(
    "location", ["blobs", "gs://bucket", "file://host/blobs", "s3://key:SECRET@bucket", "s3://"]
)
def test_a_location_of_another_form_is_refused_without_being_shown(location):
    servers = StoreSettings(s3_endpoint="http://127.0.0.1:1", s3_access_key_id="a", s3_secret_access_key="b")
    with pytest.raises(ResightError, match="s3://bucket/prefix") as refusal:
        Blobs(location, servers)
    assert "SECRET" not in str(refusal.value)
