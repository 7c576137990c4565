"""Copies through a real broker, with the real decoder and networks."""

import json

from resight.storage.catalog import listing
from tests import reuploads


def test_copies_are_published_exported_and_retracted(new_service):
    service = new_service(light=False)
    worker = service.start().when_ready()

    def request(video_id, name, **said):
        uri = reuploads.write(service.uploads / f"{video_id}.mp4", name).as_uri()
        return {"video_id": video_id, "uri": uri, **said}

    def copies_after(*events):
        """What a reader holds, as {(video, other video): the one that came first}."""
        service.send(*events)
        service.drain()
        events = sorted(service.match_events(), key=lambda event: event.sequence)
        newest = {(event.video_id, event.match_id): event for event in events}.values()
        return {
            (event.video_id, event.other_video_id): event.copy.first_video_id
            for event in newest
            if event.HasField("copy")
        }

    together = request("a", "mirrored"), request("b", "original", uploaded_at="2020-01-01T00:00:00Z")
    assert copies_after(*together) == {("a", "b"): "b", ("b", "a"): "b"}
    exported = map(json.loads, service.run("export").stdout.splitlines())
    assert [event["copy"]["changes"]["mirrored"] for event in exported if "copy" in event] == [True, True]

    assert copies_after({"video_id": "a", "uploaded_at": "2019-01-01T00:00:00Z"})["b", "a"] == "a"
    assert len(copies_after(request("duplicate", "original"))) == 6
    assert service.published() == service.recorded()
    assert worker.metric("resight_matches_total", kind="copy") >= 3
    first, duplicate = (listing.whole(service.catalog, video_id) for video_id in ("b", "duplicate"))
    assert [found.tracklets for found in duplicate.objects] == [found.tracklets for found in first.objects]

    assert set(copies_after({"video_id": "a", "visibility": "private"})) == {
        ("b", "duplicate"),
        ("duplicate", "b"),
    }
    assert not copies_after({"video_id": "b", "delete": True})
    assert copies_after({"video_id": "a", "visibility": "public"}) == {
        ("a", "duplicate"): "a",
        ("duplicate", "a"): "a",
    }
