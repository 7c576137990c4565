from resight.v1.video_pb2 import STATUS_DONE
from tests import reuploads
from tests.clips import encoded, photo


def test_a_streamed_photo_is_a_video_of_one_frame(serve, monkeypatch):
    reuploads.without_networks(monkeypatch)
    client = serve()
    video = client.finished(client.stream("post", encoded(photo("coffee"), "WEBP")))
    assert (video.status, video.width, [each.name for each in video.renditions]) == (
        STATUS_DONE,
        320,
        ["picture 1"],
    )
