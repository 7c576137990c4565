"""A real console in this process, on a free loopback port, and a client that reads its pages."""

from contextlib import closing, contextmanager
from html.parser import HTMLParser
from urllib.parse import parse_qs, urlsplit

import httpx

from resight.admin.access import Right, Tokens
from resight.api.serving import serving
from resight.console import server as console
from resight.moderation.banks.service import Banks
from resight.moderation.verdicts.service import Verdicts
from resight.storage.catalog import videos
from resight.storage.stores import Stores
from resight.v1.video_pb2 import STATUS_PENDING
from tests.servers.server import PATIENCE_S, wait_for

ANY_PORT = {"port": 0}
SCRIPTED = {"X-Requested-With": "resight"}


@contextmanager
def running(settings):
    with (
        serving(settings, console.serving) as addresses,
        closing(Stores(settings)) as stores,
        Site(base_url=addresses.console, timeout=PATIENCE_S, follow_redirects=True, trust_env=False) as site,
    ):
        site.url, site.settings, site.stores = addresses.console, settings, stores
        yield site


class Site(httpx.Client):
    def page(self, path, **fields):
        reply = self.get(path, params=fields or None)
        assert reply.status_code == 200, reply.text
        return Page(reply.text)

    def submit(self, path, data=None, files=None, **fields):
        """As the pages' script sends a form."""
        return self.post(path, params=fields or None, data=data, files=files, headers=SCRIPTED)

    def upload(self, video_id, content, **form):
        reply = self.submit("/upload", {"id": video_id, **form}, {"file": ("a.mp4", content)})
        assert reply.status_code == 200, reply.text
        [revision] = parse_qs(urlsplit(reply.json()["go"]).query)["awaited"]

        def is_over():
            record = videos.record_of(self.stores.catalog, video_id)
            return record.newest_revision >= int(revision) and record.status != STATUS_PENDING

        wait_for(is_over, video_id)

    def change(self, path, data=None, files=None, **fields):
        """Send a form that must succeed, and wait until the verdicts have followed."""
        reply = self.submit(path, data, files, **fields)
        assert reply.status_code == 200, reply.text
        self.wait_for_entries()
        return reply.json()

    def wait_for_entries(self):
        self.banks.settle()

    @property
    def banks(self):
        return Banks(self.settings, self.stores)

    def entries(self, bank):
        return self.banks.page(bank)[0]

    def verdict(self, video_id):
        return Verdicts(self.stores.catalog).get(video_id)

    def token(self, name, *rights):
        return Tokens(self.stores.catalog).create(name, Right.from_words(rights), "test").secret

    def act_as(self, token):
        self.headers["Authorization"] = f"Bearer {token}"


class Page(HTMLParser):
    """`text` is what a reader sees, and `tags` holds each element's name and attributes."""

    def __init__(self, html):
        super().__init__()
        self.html, self.text, self.tags = html, "", []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def all(self, tag, attribute, containing=""):
        values = (attributes.get(attribute) for name, attributes in self.tags if name == tag)
        return [value for value in values if value is not None and containing in value]

    def link(self, containing):
        return self.all("a", "href", containing)[0]

    def next_page(self):
        return next((each["href"] for _, each in self.tags if each.get("rel") == "next"), None)
