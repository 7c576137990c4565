"""Pages say what is so: after a change, a refusal or a slip, and on a phone."""

import threading

import numpy as np
import pytest
from playwright.sync_api import expect

from resight.console.pages import pipeline
from resight.consumers import shots
from resight.errors import BusyError
from resight.search.searcher import Searcher
from resight.storage.catalog import analyses
from resight.storage.files import Fingerprint
from resight.submissions.local_queue import LocalQueue
from resight.v1.analysis_pb2 import Box, Features, Tracklet
from resight.v1.upload_pb2 import Upload
from resight.videos import results, revisions
from tests import clips, sightings
from tests.console.browser.steps import choose, click, is_on, open_page, press, shows

PHONE = {"width": 375, "height": 700}


@pytest.fixture
def page(console, visit):
    return visit(console, "/upload", console.tokens["ana"])


def test_after_replace_the_page_waits_for_the_new_result(console, page, monkeypatch):
    console.upload("v", sightings.video(True))
    fetch, released = shots.fetch, threading.Event()
    monkeypatch.setattr(shots, "fetch", lambda *given: released.wait(60) and fetch(*given))
    choose(page, {"v": b"no video"})
    page.get_by_label("Replace").check()
    click(page, "Upload")
    shows(page, "The new file is queued")
    released.set()
    shows(page, "sent last was not examined, and an earlier one was")
    expect(page.locator("body")).not_to_contain_text("The new file is queued")
    expect(page.locator("#stage")).to_have_count(1)


def test_a_batch_says_which_files_were_taken_and_keeps_the_rest_to_send_again(console, page, monkeypatch):
    put = LocalQueue.put

    def put_unless_full(queue, upload, file):
        if upload.video_id == "late":
            raise BusyError("the queue is full")
        put(queue, upload, file)

    choose(page, {"early": b"one", "empty": b"", "late": b"two"})
    with monkeypatch.context() as patch:
        patch.setattr(LocalQueue, "put", put_unless_full)
        click(page, "Upload")
        for text in (
            "Taken: early",
            "Refused empty: The file empty is empty",
            "Refused late: The queue is full",
        ):
            expect(page.get_by_role("alert")).to_contain_text(text)
    expect(page.locator(".chosen")).to_have_text("empty, late")
    click(page, "Upload")
    expect(page.get_by_role("alert")).to_contain_text("Taken: late")


def test_a_copy_shows_the_same_shot_on_both_sides_at_every_step(console, page, tmp_path):
    shots = [each for name in ("coffee", "chelsea", "rocket") for each in clips.pan(name, 1.6)]
    lead = clips.pan("astronaut", 0.9)
    for video_id, clip in (("original", shots), ("repost", lead + shots)):
        console.upload(video_id, clips.write_video(tmp_path / f"{video_id}.mp4", clip).read_bytes())
    open_page(page, console.page("/video", id="repost").link("/match?"))

    def shots_shown():
        times_s = [float(time.removeprefix("0:")) for time in page.locator("#stage time").all_inner_texts()]
        return (np.array(times_s) - (len(lead) / clips.FPS, 0) + 0.1) // 1.6

    assert len(set(shots_shown())) == 1
    for step in range(int(page.get_attribute("#step", "max")), 0, -1):
        page.locator("#step").evaluate("(slider, to) => (slider.value = to)", step)
        page.locator("#step").dispatch_event("input")
        page.wait_for_url(f"**step={step}")
        assert len(set(shots_shown())) == 1, step


def test_every_major_object_can_be_listed(console, page):
    console.upload("source", sightings.video(True))
    catalog, upload = console.stores.catalog, Upload(video_id="crowd", uri="file:///crowd", revision=1)
    source = analyses.analysis_of(catalog, "source")
    crowd = Features(upload=upload, media=source.media, shots=source.shots, keyframes=source.keyframes)
    for number in range(15):
        tracklet = Tracklet(boxes=[Box(w=0.5, h=0.5)])
        crowd.objects.add(object_id=str(number), label=f"thing {number}", major=True, tracklets=[tracklet])
    revisions.accept(catalog, upload, Fingerprint("", "0"))
    results.record_analysis(catalog, crowd)
    results.finish(catalog, crowd, [])

    open_page(page, "/video?id=crowd")
    click(page, "More objects", "link")
    click(page, "Bank the thing 14", "link")
    is_on(page, "Bank this object")


def test_a_search_shows_only_its_own_answer(console, page, monkeypatch):
    console.upload("v", sightings.video(True))
    press(page, "3", "Find a thing")
    hits = page.locator("#hits")
    choose(page, {"thing.png": sightings.png()})
    expect(hits).to_contain_text("Confident 1")
    choose(page, {"text.png": b"no picture"})
    expect(page.get_by_role("alert")).to_contain_text("unreadable")
    expect(hits).to_be_empty()

    choose(page, {"absent.png": sightings.png(clips.photo("rocket"))})
    expect(hits).to_contain_text("No sightings")

    search = Searcher.search
    monkeypatch.setattr(Searcher, "search", lambda *given: search(*given[:-1], deadline=0))
    choose(page, {"thing.png": sightings.png()})
    expect(hits).to_contain_text("The search ran out of time")


def test_a_mistyped_box_is_refused_where_it_can_be_corrected(console, page):
    console.upload("v", sightings.video(True))
    open_page(page, "/video?id=v&at=1.5")
    for typed, button, cause in (
        ("0.1, 0.2", "Search for it", "four numbers"),
        ("200 60 99 99", "Bank it", "within"),
    ):
        page.get_by_label("Box").fill(typed)
        click(page, button)
        expect(page.get_by_role("alert")).to_contain_text(cause)
        is_on(page, "v")

    open_page(page, "/search?id=v&at=1.5&box=left")
    expect(page.get_by_role("alert")).to_contain_text("four numbers")
    page.get_by_label("Box").fill(", ".join(map(str, sightings.BOX)))
    click(page, "Search")
    shows(page, "Confident 1")


def test_entries_are_counted_truly_listed_in_order_and_found_by_part_of_a_name_on_a_phone(console, page):
    console.change("/banks", {"name": "marks", "action": "review"})
    page.set_viewport_size(PHONE)
    open_page(page, "/bank?name=marks")
    photos = {
        f"{name.title()} photo.png": sightings.png(clips.photo(name))
        for name in ("coffee", "rocket", "chelsea")
    }
    choose(page, photos)
    click(page, "Add to bank")
    shows(page, "Added 3 entries")
    choose(page, {"again.png": photos["Rocket photo.png"]})
    click(page, "Add to bank")
    shows(page, "Nothing was added. Already in the bank, and enabled: Rocket photo.png")

    names = page.locator(".entries strong")
    expect(names).to_have_text(list(reversed(photos)))
    click(page, "By name", "link")
    expect(names).to_have_text(sorted(photos))
    page.get_by_label("Part of a name").fill("ROCK")
    press(page, "Enter", "Rocket")
    expect(names).to_have_text(["Rocket photo.png"])
    expect(names).to_be_in_viewport(ratio=1)
    assert names.bounding_box()["width"] > 80


def test_an_allow_bank_on_trial_shows_what_it_would_do(console, page):
    console.upload("licensed", sightings.video(True))
    for name, settings in (("rights", {"action": "block"}), ("licences", {"action": "allow", "trial": "on"})):
        console.change("/banks", {"name": name, **settings})
        console.change("/entries/new", {"bank": name}, id="licensed")
    open_page(page, f"/entry?id={console.entries('licences')[0].entry_id}")
    shows(page, "trial would allow")
    open_page(page, "/review?id=licensed")
    expect(page.locator(".case header")).to_contain_text("trial would allow")
    shows(page, "Once that trial ends, this will not count")


def test_pipeline_lists_the_newest_failures_and_partial_videos(console, page, monkeypatch, tmp_path):
    monkeypatch.setattr(pipeline, "LISTED", 2)
    whole = clips.write_video(tmp_path / "whole.mkv", clips.pan("coffee", 8)).read_bytes()
    console.upload("cut short", whole[: len(whole) * 3 // 4])
    press(page, "6", "cut short")
    assert "All caught up" not in page.inner_text("main")
    for video_id in "abc":
        console.upload(video_id, b"no video")
    expect(page.locator("main td a")).to_have_text(["c", "b", "cut short"])


def test_a_picture_is_uploaded_shown_and_reviewed_as_a_video_of_one_frame(console, page):
    console.change("/banks", {"name": "marks", "action": "review"})
    console.change("/entries/new", files={"file": ("mark.png", sightings.png())}, bank="marks")
    choose(page, {"still.png": sightings.png()})
    click(page, "Upload")
    shows(page, "A still picture")
    click(page, "Open its case", "link")
    expect(page.locator("#stage img")).to_have_count(2)
    expect(page.locator("#step")).to_be_hidden()
    press(page, "b", "The verdict on still.png is block")


def test_a_case_says_when_its_evidence_is_in_the_cover_art(console, page, tmp_path):
    plain = clips.write_video(tmp_path / "plain.mp4", clips.pan("coffee", 1))
    cover = clips.photo("astronaut", (256, 256))
    console.upload("covered", clips.join_tracks(tmp_path / "covered.mp4", plain, cover=cover).read_bytes())
    console.change("/banks", {"name": "marks", "action": "review"})
    console.change("/entries/new", files={"file": ("mark.png", sightings.png(cover))}, bank="marks")
    press(page, "1", "another part of the file")
    expect(page.locator("#stage figcaption").first).to_contain_text("cover art")


def test_a_damaged_keyframe_does_not_pass_for_a_black_frame(console, page):
    console.upload("damaged", sightings.video(True))
    [keyframe, *_] = analyses.analysis_of(console.stores.catalog, "damaged").keyframes
    (console.settings.data / "blobs" / keyframe.blob).write_bytes(b"")
    open_page(page, "/review?id=damaged")
    expect(page.locator("#stage .unloaded")).to_be_visible()
    assert "is damaged" in console.get("/picture/video?id=damaged").text
