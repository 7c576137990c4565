import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from resight.storage.catalog import listing
from tests import sightings

ATTEMPTS = """async (root) => {
    const settled = (element) => new Promise((resolve) => {
        element.onload = element.onerror = ({ type }) => resolve(type);
        document.body.append(element);
    });
    const make = (tag, path) => Object.assign(document.createElement(tag), { src: root + path });
    const unseen = { method: "POST", mode: "no-cors", credentials: "include" };
    await fetch(`${root}/video/delete?id=v`, unseen).catch(() => {});
    await settled(make("iframe", "/video?id=v"));
    return {
        picture: await settled(make("img", "/picture/video?id=v&clear=1")),
        read: await fetch(`${root}/videos`, { credentials: "include" }).then(() => true, () => false),
    };
}"""
FORM = """(action) => document.body.appendChild(
    Object.assign(document.createElement("form"), { method: "post", action })
).submit()"""


@pytest.fixture
def neighbour():
    """Another site on another port of the same host. It notes the cookies that it is sent."""

    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            server.cookies.extend(self.headers.get_all("Cookie", []))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<body>neighbour</body>")

    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as server:
        server.cookies = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("signed_in", [False, True])
def test_another_port_can_neither_drive_nor_read_the_console(site_with_frames, visit, neighbour, signed_in):
    site = site_with_frames
    site.upload("v", sightings.video(True))
    own = visit(site, "/videos", site.token("ana", "read", "admin") if signed_in else None)
    root = own.url.removesuffix("/videos")

    page = own.context.new_page()
    page.goto(f"http://127.0.0.1:{neighbour.server_port}/s/")
    assert page.evaluate(ATTEMPTS, root) == {"picture": "error", "read": False}
    assert "Delete video" not in page.frames[1].content()
    page.evaluate(FORM, f"{root}/video/delete?id=v")
    expect(page.get_by_role("alert")).to_contain_text("Another site")

    assert listing.count(site.stores.catalog) == 1
    assert neighbour.cookies == []


def test_a_bookmark_or_a_colleagues_link_opens_in_ones_own_session(site, visit):
    page = visit(site, "/pipeline", site.token("ana", "read"))
    for link in ("/videos?status=failed", f"/s/{'0' * 16}/videos?status=failed"):
        page.goto(link, wait_until="commit")
        expect(page.get_by_text("No failed videos")).to_be_visible()

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_text("An administrator makes one")).to_be_visible()
    assert page.context.cookies() == []
