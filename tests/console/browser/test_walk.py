"""A moderator's whole job, in Chromium, with the real networks."""

from urllib.parse import quote

import cv2
import pytest
from playwright.sync_api import expect

from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK
from tests import clips, sightings
from tests.console.browser.steps import press

NAME = "<b>ad's #1?.mp4"
BANK = '=marks "../&"'
COMPILING_MS = 300_000
"""The first video waits for the networks, which may have to be fetched and compiled."""
DROP = """([bytes, name]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def film(folder, backdrop):
    """The thing moves over a photograph for four seconds."""
    frames = []
    for number in range(4 * clips.FPS):
        frames.append(clips.photo(backdrop, sightings.SIZE).copy())
        frames[-1][60:200, 100 + number : 240 + number] = cv2.resize(sightings.THING, (140, 140))
    return clips.write_video(folder / f"{backdrop}.mp4", frames).read_bytes()


def test_from_upload_to_search_to_bank_to_decision(start, visit, tmp_path):
    site = start()
    page = visit(site, "/upload", site.token("ana", "moderate", "admin"))
    for name, backdrop in ((NAME, "coffee"), ("second.mp4", "rocket")):
        press(page, "5", "Drop videos or pictures here")
        page.set_input_files(
            "[type=file]", {"name": name, "mimeType": "", "buffer": film(tmp_path, backdrop)}
        )
        page.get_by_role("button", name="Upload").click()
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        expect(page.get_by_text("No bank matched", exact=True)).to_be_visible(timeout=COMPILING_MS)

    press(page, "4", "No banks yet")
    page.get_by_label("Name").fill(BANK)
    page.get_by_role("button", name="Create bank").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(BANK)

    press(page, "3", "Find a thing")
    page.evaluate(DROP, [list(b"not a picture"), "a.png"])
    expect(page.get_by_role("alert")).to_contain_text("The picture is unreadable")
    page.evaluate(DROP, [list(sightings.png()), "thing.png"])
    expect(page.get_by_role("heading", name="Confident 2")).to_be_visible()
    page.get_by_text("Bank this picture").click()
    page.get_by_label("Reason").first.fill("a <trade> mark")
    page.get_by_role("button", name="Add to bank").click()
    expect(page.locator(".entries td.number")).to_have_text("2")
    expect(page.locator(".working")).to_have_count(0)

    press(page, "1", "a <trade> mark")
    first = page.get_by_role("heading", level=1).inner_text()
    [second] = {NAME, "second.mp4"} - {first}
    press(page, "j", second)
    expect(page.get_by_role("heading", level=1)).to_have_text(second)
    press(page, "k", first)
    ours = page.locator("#stage .frame").first
    expect(page.locator("#stage .blurred")).to_have_count(2)
    expect(ours.locator("rect")).to_be_visible()
    page.keyboard.press("r")
    shown = page.locator("#stage time").first.inner_text()
    page.keyboard.press("ArrowLeft" if page.input_value("#step") != "0" else "ArrowRight")
    expect(page.locator("#stage time").first).not_to_have_text(shown)
    expect(page.locator("#stage .blurred")).to_have_count(0)
    assert ours.locator("img").evaluate("(img) => img.naturalWidth > 0 && img.src.includes('clear')")

    colleague = visit(site, f"/review?id={quote(first)}", site.token("ben", "moderate"))
    page.keyboard.press("n")
    page.keyboard.type("our own logo, ok")
    page.keyboard.press("Escape")
    press(page, "a", f"The verdict on {first} is allow")
    assert (site.verdict(first).action, site.verdict(first).decision.note) == (
        ACTION_ALLOW,
        "our own logo, ok",
    )
    expect(page.locator("#stage .blurred")).to_have_count(2)

    colleague.get_by_label("Note").fill("too late")
    colleague.get_by_role("button", name="Block").click()
    expect(colleague.get_by_role("alert")).to_contain_text("ana has already decided")
    expect(colleague.get_by_label("Note")).to_have_value("too late")

    press(page, "b", "Nothing to review")
    assert site.verdict(second).action == ACTION_BLOCK
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Next and previous case")


def test_a_box_drawn_on_a_frame_is_searched_for(site_with_frames, visit):
    site_with_frames.upload("v", sightings.video(True))
    page = visit(site_with_frames, "/video?id=v&at=1.5")
    frame, (x, y, w, h) = page.locator("#stage .frame").bounding_box(), sightings.BOX
    for across, down, button in ((x + w, y + h, page.mouse.down), (x, y, page.mouse.up)):
        page.mouse.move(frame["x"] + across * frame["width"], frame["y"] + down * frame["height"])
        button()
    drawn = [float(share) for share in page.get_by_label("Box").input_value().split(",")]
    assert drawn == pytest.approx(sightings.BOX, abs=0.01)

    page.get_by_role("button", name="Search for it").click()
    expect(page.get_by_role("heading", name="Confident 1")).to_be_visible()
