import csv
import json
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.console.site import Page

AWKWARD = ['=1+<i x="1">&amp;\'</i>{{ 7*7 }}', "../a/b?c=d&e#f%2F+ é\\"]


@pytest.mark.parametrize("text", AWKWARD)
def test_ids_and_names_stay_text_and_stay_reachable(site, bank_object, text):
    site.upload(text, b"mug", uploader=text)
    site.upload("other", b"mug")
    bank_object(site, text, name=text, reason=text, external_id=text)
    site.change(
        *site.page("/review", id=text).all("form", "action", "/verdict"), {"action": "block", "note": text}
    )
    site.change("/hold", {"note": text}, id=text)

    seen, unread, showing = set(), {"/review", "/review?list=decided"}, set()
    while unread:
        seen.add(address := unread.pop())
        page = site.page(address)
        assert not page.all("i", "x"), address
        if text in page.text:
            showing.add(address.partition("?")[0])
        unread |= {link for link in page.all("a", "href") if not link.startswith("/audit.")} - seen
    pages = (
        "review",
        "videos",
        "video",
        "match",
        "banks",
        "bank",
        "entry",
        "entries/new",
        "holds",
        "hold",
        "audit",
    )
    assert showing >= {f"/{page}" for page in pages}
    assert text in Page(site.get("/video", params={"id": f"no {text}"}).text).text

    assert text in {json.loads(line)["subject"] for line in site.get("/audit.jsonl").text.splitlines()}
    cells = {cell for row in csv.reader(site.get("/audit.csv").text.splitlines()) for cell in row}
    assert not any(cell.startswith("=") for cell in cells)
    assert cells & {text, f"'{text}"}


@pytest.mark.parametrize("use", ["search", "bank"])
def test_an_id_with_line_breaks_goes_with_a_drawn_box(site, use):
    site.upload(video_id := "a\nb\rc", b"mug")
    [address] = site.page("/video", id=video_id).all("form", "action", "/video/box")
    onward = site.change(address.replace("search", use), {"at": "0", "box": "0, 0, 1, 1"})["go"]
    assert parse_qs(urlsplit(onward).query) == {"id": [video_id], "at": ["0"], "box": ["0, 0, 1, 1"]}
