from io import BytesIO

import pytest
from PIL import Image

from resight import Library
from resight.v1.upload_pb2 import VISIBILITY_PRIVATE
from tests.api.client import refused
from tests.servers import on_both_catalogs


def related(client, **filters):
    answer = client.GetRelatedVideos(video_id="asked", omit_thumbnails=True, **filters)
    return sorted(video.video_id for video in answer.videos)


@on_both_catalogs
def test_related_videos_come_once_each_and_pass_the_filters(client):
    client.add("both", "cat dog", uploader_id="ann")
    client.add("dog", "dog", uploader_id="bob")
    client.add("hidden", "cat", visibility=VISIBILITY_PRIVATE)
    client.add("other", "yak")
    client.add("asked", "cat dog")

    assert related(client) == ["both", "dog"]
    assert related(client, labels=["Cat"]) == related(client, uploader_ids=["ann"]) == ["both"]
    assert (
        related(client, seen_video_ids=["both"]) == related(client, excluded_uploader_ids=["ann"]) == ["dog"]
    )
    assert len(related(client, top=1)) == 1
    with refused("INVALID_ARGUMENT", "at most 100"):
        related(client, top=101)
    with refused("NOT_FOUND", "nobody"):
        client.GetRelatedVideos(video_id="nobody")


def test_the_reason_is_the_shared_object_with_its_picture(client, monkeypatch):
    jpeg = BytesIO()
    Image.new("RGB", (640, 320), "red").save(jpeg, "JPEG")
    monkeypatch.setattr("resight.rendering.thumbnails.read_keyframes", lambda *_: iter([jpeg.getvalue()]))
    client.add("older", "yak dog")
    client.add("asked", "dog")

    [video] = client.GetRelatedVideos(video_id="asked").videos
    assert (video.reason.other_label, video.reason.score) == ("dog", pytest.approx(1))
    assert Image.open(BytesIO(video.thumbnail)).size == (160, 80)


@on_both_catalogs
def test_a_dismissed_match_stays_away_until_a_video_is_replaced(client):
    for video_id in ("asked", "wrong", "right"):
        client.add(video_id, "dog")
    assert client.DismissMatches(video_id="wrong", other_video_id="asked").retracted == 1

    client.add("wrong", "dog")
    with Library(client.settings) as library:
        library.reindex(rematch=True)
        assert [match.other_video_id for match in library.matches("asked", top=5).objects] == ["right"]
    assert related(client) == ["right"]

    client.add("wrong", "dog again")
    assert related(client) == ["right", "wrong"]
    with refused("INVALID_ARGUMENT", "two videos"):
        client.DismissMatches(video_id="asked", other_video_id="asked")


@on_both_catalogs
def test_similar_videos_fill_the_list_only_when_asked_and_pass_the_filters(client):
    client.add("same", "cat", uploader_id="ann")
    client.add("yak", "yak", uploader_id="bob")
    client.add("emu", "emu", uploader_id="ann")
    client.add("hidden", "elk", visibility=VISIBILITY_PRIVATE)
    client.add("asked", "cat")

    assert related(client) == ["same"]
    assert related(client, include_similar=True) == ["emu", "same", "yak"]
    assert related(client, include_similar=True, labels=["Yak"]) == ["yak"]
    assert related(client, include_similar=True, uploader_ids=["ann"], seen_video_ids=["same"]) == ["emu"]
    client.DismissMatches(video_id="asked", other_video_id="same")
    assert related(client, include_similar=True) == ["emu", "yak"]
