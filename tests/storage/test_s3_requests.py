"""What Amazon's S3 does and SeaweedFS does not: odd keys, regions and slow reads. The server is a script."""

import re
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, urlsplit

import pytest

from resight.settings import Settings
from resight.storage import blobs
from resight.submissions.sources import from_source
from resight.v1.upload_pb2 import Upload
from resight.videos.fetching import fetch

KEYS = sorted(["in/a.mp4", "in/b//c.mp4", "in/d\n.txt", "in/e.mp4/", "in/f g+é.mp4", "inside.mp4"])
CONTENT = bytes(range(250)) * 4
PIECE = 50
PAUSE_S = 0.06
"""Each piece of a body takes this long."""


class Script(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        self.server.regions[url.path.split("/")[1]] = self.headers["Authorization"].split("/")[2]
        if query := {name: value for name, [value] in parse_qs(url.query).items()}:
            self.list_keys(query)
        else:
            self.send_content()

    do_HEAD = do_GET

    def list_keys(self, query):
        """A page holds two keys."""
        keys = [key for key in KEYS if key.startswith(query.get("prefix", ""))]
        start = int(query.get("continuation-token", 0))
        rows = "".join(
            f'<Contents><Key>{quote(key)}</Key><Size>9</Size><ETag>"e"</ETag></Contents>'
            for key in keys[start : start + 2]
        )
        if keys[start + 2 :]:
            rows += (
                f"<IsTruncated>true</IsTruncated><NextContinuationToken>{start + 2}</NextContinuationToken>"
            )
        self.send_response(200)
        self.end_headers()
        self.wfile.write(
            f"<ListBucketResult><EncodingType>url</EncodingType>{rows}</ListBucketResult>".encode()
        )

    def send_content(self):
        asked = re.findall(r"\d+", self.headers.get("Range", ""))
        first, last = map(int, asked or (0, len(CONTENT) - 1))
        self.send_response(206 if asked else 200)
        self.send_header("Content-Range", f"bytes {first}-{last}/{len(CONTENT)}")
        self.send_header("Content-Length", last + 1 - first)
        self.end_headers()
        with suppress(ConnectionError):
            for start in range(first, last + 1, PIECE) if self.command == "GET" else ():
                time.sleep(self.server.pause_s)
                self.wfile.write(CONTENT[start : min(last + 1, start + PIECE)])

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Script) as server:
        server.regions, server.pause_s = {}, 0
        stores = {
            "s3_endpoint": f"http://127.0.0.1:{server.server_port}",
            "s3_access_key_id": "resight",
            "s3_secret_access_key": "only-for-tests",
            "s3_region": "eu-west-1",
            "s3_bucket_regions": {"far": "ap-south-1", "farther": "sa-east-1"},
        }
        roots = ["s3://near", "s3://far"]
        server.settings = Settings(data=tmp_path, blobs="s3://blobs", upload_roots=roots, stores=stores)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def read(uri, settings):
    with fetch(uri, settings) as path:
        return path.read_bytes()


@pytest.mark.parametrize("folder", ["in", "in/"])
def test_a_key_that_cannot_be_fetched_is_named_and_costs_no_other(server, folder):
    first, odd, last = from_source(f"s3://near/{folder}", "", server.settings)
    assert (first.request, first.stamp) == (Upload(video_id="in/a.mp4", uri="s3://near/in/a.mp4"), '9:"e"')
    assert (odd.origin, "empty part" in str(odd.request)) == ("in/b//c.mp4", True)
    assert last.request.uri == "s3://near/in/f g+é.mp4"


def test_one_key_may_be_named(server):
    assert [each.origin for each in from_source("s3://near/in/a.mp4", "", server.settings)] == ["in/a.mp4"]


def test_each_bucket_is_asked_in_its_own_region(server):
    for bucket in ("near", "far"):
        read(f"s3://{bucket}/a.mp4", server.settings)
    list(from_source("s3://farther", "", server.settings))
    assert server.regions == {"near": "eu-west-1", "far": "ap-south-1", "farther": "sa-east-1"}


def test_a_streamed_video_may_take_longer_to_read_back_than_a_request_may(server, monkeypatch):
    server.pause_s = PAUSE_S
    monkeypatch.setattr(blobs, "PIECE_BYTES", PIECE + 1)
    monkeypatch.setattr(blobs, "REQUEST_TIMEOUT_S", 0.9 * PAUSE_S * len(CONTENT) / PIECE)
    assert read(f"streamed:{'0' * 32}", server.settings) == CONTENT
