import pytest

from tests import reuploads
from tests.servers import on_both_catalogs
from tests.topics import fake_topics  # noqa: F401


@pytest.fixture
def client(serve, monkeypatch):
    """Every video shows the same dog."""
    reuploads.without_networks(monkeypatch)
    client = serve()
    for video_id in "original", "mirrored", "other", "other-duplicate":
        client.finished(client.stream(video_id, reuploads.content(video_id.partition("-")[0])))
    return client


def related(client, video_id, **filters):
    answer = client.GetRelatedVideos(video_id=video_id, omit_thumbnails=True, **filters)
    return sorted(video.video_id for video in answer.videos)


@on_both_catalogs
def test_copies_are_served_kept_out_of_related_videos_and_dismissed(client):
    whole = client.GetMatches(video_id="original").matches
    assert [(copy.other_video_id, copy.first_video_id) for copy in whole.copies] == [("mirrored", "original")]
    pages = [page.matches for page in client.pages("GetMatches", video_id="original", page_size=1)]
    assert len(pages) == 4
    assert [copy for page in pages for copy in page.copies] == list(whole.copies)
    assert [match for page in pages for match in page.objects] == list(whole.objects)

    [one] = related(client, "original")
    assert one in ("other", "other-duplicate")
    assert related(client, "original", seen_video_ids=[one]) == []
    assert related(client, "original", include_similar=True) == [one]

    assert client.DismissMatches(video_id="original", other_video_id="mirrored").retracted == 2
    assert not client.GetMatches(video_id="mirrored").matches.copies
    assert related(client, "other") == ["mirrored", "original"]
