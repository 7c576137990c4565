import threading
from io import BytesIO

import numpy as np
from PIL import Image

from resight.console.pages import videos
from resight.storage.catalog import listing
from resight.storage.files import Fingerprint
from resight.v1.analysis_pb2 import Box, Features, Keyframe, Media, Shot, Tracklet
from resight.v1.upload_pb2 import Upload
from resight.videos import results, revisions
from tests import sightings
from tests.console.site import Page
from tests.servers import on_both_catalogs


def every_page(site, address):
    while address:
        yield (page := site.page(address))
        address = page.next_page()


@on_both_catalogs
def test_lists_and_matches_are_paged_without_gaps(site, monkeypatch):
    monkeypatch.setattr(videos, "LISTED", 2)
    monkeypatch.setattr(videos, "MATCHES", 3)
    for video_id in ("b", "a1", "c", "a2", "a3"):
        site.upload(video_id, b"cat")

    def listed(address):
        return [title for page in every_page(site, address) for title in page.all("a", "title")]

    assert listed("/videos") == ["a3", "a2", "c", "a1", "b"]
    assert listed("/videos?starting=a") == ["a1", "a2", "a3"]
    matches = [link for page in every_page(site, "/video?id=c") for link in page.all("a", "href", "/match?")]
    assert len(set(matches)) == len(matches) == 4
    assert "The same cat" in site.page(matches[-1]).text


def test_an_upload_replaces_a_video_only_when_told_to(site):
    site.upload("v", b"cat")
    refused = site.submit("/upload", {"id": "v"}, {"file": ("a.mp4", b"dog")})
    assert refused.json() == {"error": "The id v is taken: give another, or tick Replace."}
    assert site.submit("/upload", {"id": "v", "replace": "on"}, {"file": ("a.mp4", b"dog")}).is_success
    assert "sent another file for it" in site.page("/video?id=v").text


def test_a_batch_that_meets_a_full_queue_says_which_files_were_taken(fake_vision, start):
    site, released = start(api={"queue": 2}), threading.Event()
    fake_vision.while_tracking = lambda _: released.wait(60)
    reply = site.submit("/upload", files=[("file", (name, name.encode())) for name in "abc"]).json()
    released.set()
    assert reply["taken"] == [0, 1]
    assert reply["error"].startswith("Queued 2 files.\nTaken: a, b\nRefused c: 2 submissions are unfinished")
    assert listing.count(site.stores.catalog) == 2


def test_a_file_past_the_limit_is_refused_with_the_limit(fake_vision, start):
    site = start(video={"limits": {"max_bytes": 1000}})
    for size in (2000, 200_000):
        assert "1,000" in site.submit("/upload", files={"file": ("a.mp4", bytes(size))}).json()["error"]


def test_a_malformed_address_gets_a_page_that_says_so(site):
    site.upload("v", b"cat")
    for address in (
        "/video",
        "/video?id=",
        "/video?id=%00",
        "/video?id=v&step=nan",
        "/video?id=v&after=x",
        "/videos?after=WyJ4IiwgInkiXQ==",
        "/picture/video?id=v&box=1,2",
        "/search?id=v&at=1e400",
        "/audit?actor=%00",
    ):
        reply = site.get(address)
        assert reply.status_code == 400, address
        assert "alert" in Page(reply.text).all("p", "role")


def test_an_hour_long_videos_page_is_light(site):
    upload, catalog = Upload(video_id="hour", uri="file:///hour", revision=1), site.stores.catalog
    hour = Features(
        upload=upload,
        media=Media(duration_s=3600),
        shots=[Shot(start_s=at, end_s=at + 2) for at in range(0, 3600, 2)],
        keyframes=[Keyframe(time_s=at / 2, shot=at // 4) for at in range(7200)],
    )
    for shot in range(1800):
        boxes = [Box(time_s=2 * shot + at / 2, w=0.5, h=0.5) for at in range(4)]
        hour.objects.add(object_id=str(shot), major=shot < 99, tracklets=[Tracklet(shot=shot, boxes=boxes)])
    revisions.accept(catalog, upload, Fingerprint("", "0"))
    results.record_analysis(catalog, hour)
    results.finish(catalog, hour, [])

    page = site.page("/video", id="hour", at=3599)
    assert "Shot 1800 of 1800" in page.text
    assert len(page.html) < 50_000
    assert len(page.all("img", "src")) < 50


def test_frames_under_review_are_blurred_by_the_server_wherever_they_are_shown(site_with_frames):
    site = site_with_frames
    site.upload("shows", sightings.video(True))
    site.upload("plain", sightings.video(False))
    site.change("/banks", {"name": "things", "action": "review"})
    site.change("/entries/new", files={"file": ("thing.png", sightings.png())}, bank="things")
    hold = site.change("/hold", id="shows")["go"]
    entry = site.page("/bank", name="things").link("/entry?")
    found = Page(site.submit("/search", files={"file": ("a.png", sightings.png())}).text)
    addresses = "/review", "/videos", "/video?id=shows", "/bank?name=things", entry, hold
    for page in (found, *map(site.page, (*addresses, "/search?id=shows", "/entries/new?id=shows"))):
        pictures = page.all("img", "src", "/picture/")
        assert any("id=plain" not in each for each in pictures)
        assert all(("clear" in each) == ("id=plain" in each) for each in pictures)

    def detail(**fields):
        jpeg = site.get("/picture/video", params={"id": "shows", "at": 1.5, **fields}).content
        return np.abs(np.diff(np.asarray(Image.open(BytesIO(jpeg)).convert("L"), float))).max()

    assert detail() < 20 < 100 < detail(clear=1)
    site.act_as(site.token("service", "read"))
    assert site.get("/picture/video?id=shows&clear=1").status_code == 403
    assert site.get("/picture/video?id=plain&clear=1").status_code == 200


def test_a_hold_keeps_the_frames_of_a_deleted_video(site_with_frames):
    site = site_with_frames
    site.upload("v", sightings.video(True))
    frame = site.get("/picture/video?id=v&at=1.5&clear=1").content
    hold_id = site.change("/hold", {"note": "case 12"}, id="v")["go"].removeprefix("/hold?id=")
    site.change("/video/delete", id="v")

    assert {site.get(path).status_code for path in ("/video?id=v", "/picture/video?id=v")} == {404}
    assert "case 12" in site.page(site.page("/holds").link("/hold?")).text
    assert site.get(f"/picture/hold?id={hold_id}&at=1.5&clear=1").content == frame
    site.change("/hold/release", id=hold_id)
    assert site.get(f"/picture/hold?id={hold_id}").status_code == 404


def test_no_verdict_is_remembered_on_the_connection_that_brought_a_large_file(site, bank_object):
    site.upload("v", b"mug" + b" " * (4 << 20))
    assert "No bank matched" in site.page("/video", id="v").text
    bank_object(site, "v")
    assert site.page("/video", id="v").all("a", "href", "evidence=")
