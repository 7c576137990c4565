"""Several people on one console: the queue, the record, holds, sessions and rights."""

import pytest
from playwright.sync_api import expect

from resight.admin.access import Tokens
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK
from tests import sightings
from tests.console.browser.steps import choose, click, is_on, open_page, press, shows, sign_in


@pytest.fixture
def as_person(console, visit):
    return lambda name, path: visit(console, path, console.tokens[name])


def queue(console, *video_ids):
    """A file that is no video awaits review."""
    for video_id in video_ids:
        console.upload(video_id, f"{video_id} is no video".encode())


def bank(console, name, action, content, file="thing.png", **settings):
    console.change("/banks", {"name": name, "action": action, **settings})
    console.change("/entries/new", files={"file": (file, content)}, bank=name)


def test_colleagues_get_different_cases_and_never_one_that_is_decided_or_deleted(console, as_person):
    queue(console, "a", "b", "c", "d", "e", "f")
    ana, ben = as_person("ana", "/review"), as_person("ben", "/review")
    is_on(ana, "a")
    is_on(ben, "b")

    press(ben, "a", "The verdict on b is allow")
    is_on(ben, "c")
    console.change("/video/delete", id="d")
    press(ana, "a", "The verdict on a is allow")
    is_on(ana, "e")
    press(ben, "j", "Evidence")
    is_on(ben, "f")
    press(ben, "b", "The verdict on f is block")
    is_on(ben, "c")
    assert [console.verdict(each).action for each in "abf"] == [ACTION_ALLOW, ACTION_ALLOW, ACTION_BLOCK]

    press(ana, "a", "ben has this case open too")
    console.change("/video/delete", id="c")
    shows(ana, "has been deleted since you opened it")
    click(ana, "Show it as it is now", "link")
    shows(ana, "This case is gone")


def test_a_note_stays_with_its_case_through_back_other_evidence_and_a_refusal(console, as_person):
    console.upload("first", sightings.video(True))
    bank(console, "one", "review", sightings.png())
    bank(console, "two", "review", sightings.png())
    queue(console, "second", "third")
    page = as_person("ana", "/review")
    note = page.get_by_label("Note")
    note.fill("about the first")
    note.blur()
    press(page, "e", "Evidence")
    expect(note).to_have_value("about the first")

    press(page, "a", "The verdict on first is allow")
    expect(note).to_be_empty()
    for _ in range(2):
        page.go_back()
        is_on(page, "first")
        expect(note).to_be_empty()

    press(page, "j", "second")
    note.fill("about the second")
    console.change(
        "/review/verdict", {"action": "allow"}, id="second", version=console.verdict("second").version
    )
    click(page, "Block")
    expect(page.get_by_role("alert")).to_contain_text("ana has already decided")
    with page.expect_navigation():
        click(page, "Reload", "link")
    expect(note).to_have_value("about the second")
    press(page, "b", "The verdict on second is block")
    assert console.verdict("second").decision.note == "about the second"
    expect(note).to_be_empty()


def test_a_stale_settings_form_does_not_put_a_bank_back_on_trial(console, as_person):
    console.change("/banks", {"name": "new", "action": "review", "trial": "on"})
    page = as_person("ben", "/bank?name=new")
    console.change("/bank", {"action": "review"}, name="new", version=console.banks.get("new").version)
    page.get_by_label("Action").select_option("block")
    click(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("ana")
    assert not console.banks.get("new").trial

    page.reload()
    expect(page.get_by_label("On trial")).not_to_be_checked()


def test_a_banks_block_is_not_credited_to_whoever_allowed_the_video_and_its_history_outlives_it(
    console, as_person
):
    console.upload("appealed", sightings.video(True))
    page = as_person("ben", "/review?id=appealed")
    page.get_by_label("Note").fill("our own logo")
    click(page, "Allow")
    shows(page, "The verdict on appealed is allow")
    bank(console, "marks", "block", sightings.video(True), "mark.mp4")

    open_page(page, "/review?list=block")
    shows(page, "resight has changed the verdict to block")
    assert "by ben" not in page.inner_text("body")
    press(page, "v", "History")
    assert "by ben" not in page.inner_text("body")
    click(page, "Delete video")
    shows(page, "Deleted appealed")

    open_page(page, "/video?id=appealed")
    for text in ("ben deleted it", "it matched mark.mp4 in the bank marks", "ben allowed it", "our own logo"):
        expect(page.locator("#history")).to_contain_text(text)


def test_the_audit_finds_both_videos_of_a_dismissal_and_entries_by_name(console, as_person):
    for video_id in ("original", "repost"):
        console.upload(video_id, sightings.video(True))
    bank(console, "marks", "review", sightings.png(), "sought.png")
    page = as_person("ben", console.page("/video", id="repost").link("/match?"))
    click(page, "Dismiss as wrong")
    expect(page.locator("#history")).to_contain_text("ben dismissed the matches with original")

    press(page, "8", "Export CSV")
    for sought, act in (
        ("original", "matches.dismiss"),
        ("repost", "matches.dismiss"),
        ("sought.png", "entry.add"),
    ):
        page.get_by_label("Id or name").fill(sought)
        press(page, "Enter", act)


def test_each_hold_keeps_its_own_footage_note_and_verdict(console, as_person):
    console.upload("held", sightings.video(True))
    bank(console, "marks", "block", sightings.video(True), "mark.mp4")
    page = as_person("ben", "/video?id=held")

    def hold(note):
        page.get_by_label("Why keep its evidence").fill(note)
        click(page, "Put on hold")
        shows(page, "The hold's own copy")
        open_page(page, "/video?id=held")

    hold("case 1")
    hold("case 2")
    expect(page.locator("main header")).to_contain_text("on hold")
    console.change("/bank/remove", name="marks")
    console.upload("held", sightings.video(False), replace="on")
    expect(page.locator("main header")).not_to_contain_text("on hold")
    hold("case 3")

    press(page, "7", "Placed by")
    for note, texts in (
        ("1", ("earlier footage", "block")),
        ("2", ("earlier footage", "block")),
        ("3", ("allow",)),
    ):
        for text in texts:
            expect(page.get_by_role("row").filter(has_text=f"case {note}")).to_contain_text(text)


def test_signing_out_ends_every_sign_in_of_the_browser(console, visit):
    first = visit(console, "/videos")
    second = first.context.new_page()
    second.goto("/banks")
    sign_in(first, console.tokens["ana"])
    sign_in(second, console.tokens["ben"])
    expect(first.locator("#sign-out")).to_contain_text("ben")

    click(second, "Sign out")
    shows(second, "You are signed out")
    shows(first, "An administrator makes one")
    assert first.context.cookies() == []


def test_after_a_session_has_died_signing_in_again_loses_nothing(console, visit):
    page = visit(console, "/upload", console.token("cy", "admin"))
    choose(page, {"kept.mp4": b"no video"})
    Tokens(console.stores.catalog).revoke("cy", "test")
    click(page, "Upload")
    expect(page.get_by_role("dialog")).to_contain_text("Your session has ended")

    page.get_by_label("Token").fill(console.token("cy", "admin"))
    click(page, "Sign in")
    shows(page, "You are signed in again")
    click(page, "Upload")
    is_on(page, "kept.mp4")


def test_the_admin_right_alone_sees_why_an_upload_failed_and_can_hold_and_delete(console, visit):
    console.upload("fine", sightings.video(True))
    page = visit(console, "/upload", console.token("ops", "admin"))
    choose(page, {"bad.mp4": b"no video"})
    click(page, "Upload")
    shows(page, "could not be fully")
    shows(page, console.verdict("bad.mp4").error)

    press(page, "2", "Newest")
    expect(page.locator("main img")).to_have_count(0)
    click(page, "fine", "link")
    is_on(page, "fine")
    expect(page.locator("main img")).to_have_count(0)
    click(page, "Put on hold")
    shows(page, "fine is on hold")
    click(page, "fine", "link")
    click(page, "Delete video")
    shows(page, "Deleted fine")
