from playwright.sync_api import expect

from resight import Library
from tests import sounds
from tests.console.browser.steps import shows


def test_a_key_plays_the_matched_stretch_until_the_source_is_gone(console, visit, tmp_path):
    upload = sounds.video(tmp_path / "a.mp4", sounds.song(1, 6))
    with Library(console.settings) as library:
        library.ingest(upload)
        library.bank_files(library.banks.create("songs").name, upload, sound=True)
    page = visit(console, "/review", console.tokens["ana"])
    expect(page.locator("[data-play]")).to_be_visible()
    page.keyboard.press("p")
    expect(page.locator("video")).not_to_have_js_property("currentTime", 0)
    upload.unlink()
    page.locator("[data-play]").click()
    shows(page, "only its keyframes remain")
