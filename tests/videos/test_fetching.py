import logging
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest
import trustme

from resight.errors import VideoError
from resight.settings import Settings
from resight.videos import uris
from resight.videos.fetching import FetchError, fetch


def read(uri, settings):
    with fetch(uri, settings) as path:
        return path.read_bytes()


@pytest.fixture
def local(tmp_path):
    for name in ("in/a #1?.mp4", "in-secret/b.mp4"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(b"video")
    (tmp_path / "in/link.mp4").symlink_to(tmp_path / "in-secret/b.mp4")
    return Settings(data=tmp_path / "data", upload_roots=[f"file://{tmp_path}/in"])


@pytest.mark.parametrize("name", ["a #1?.mp4", "a%20%231%3F.mp4"])
def test_file_under_a_root_is_read_in_place(local, tmp_path, name):
    assert read(f"file://{tmp_path}/in/{name}", local) == b"video"
    assert (tmp_path / "in/a #1?.mp4").exists()


@pytest.mark.parametrize(
    "path", ["in/../in-secret/b.mp4", "in/%2e%2e/in-secret/b.mp4", "in/link.mp4", "in-secret/b.mp4", "none"]
)
def test_file_outside_the_roots_is_refused(local, tmp_path, path):
    with pytest.raises(VideoError, match="outside the upload roots"):
        read(f"file://{tmp_path}/{path}", local)


def test_missing_file_may_come_later(local, tmp_path):
    with pytest.raises(FetchError, match="no file at"):
        read(f"file://{tmp_path}/in/later.mp4", local)


@pytest.mark.parametrize(
    "uri",
    [
        "https://cdn.test/in-secret/a",
        "https://cdn.test/in/../a",
        "https://cdn.test/in/%2e%2e/a",
        "https://cdn.test/in/..%2fa",
        "https://cdn.test/in/%252e%252e/a",
        "https://cdn.test/in/..;/a",
        "https://cdn.test/in/..\\a",
        "https://cdn.test.other.test/in/a",
        "https://cdn.test:8443/in/a",
        "https://cdn.test@other.test/in/a",
        "https://user:SECRET@cdn.test/in/a",
        "https://cdn.test?to=me@",
        "https://[/in/a",
        "http://cdn.test/in/a",
        "s3://bucket-2/in/a",
        "s3://bucket/in2/a",
        "s3://bucket/in/../a",
        "s3://key:SECRET@bucket/in/a",
        "file://other.test/in/a",
        "file:///in/a%00",
        "in/a",
    ],
)
def test_look_alikes_are_refused_without_showing_secrets(uri):
    with pytest.raises(VideoError) as refusal:
        uris.locate(f"{uri}?signature=SECRET", ["https://cdn.test/in", "s3://bucket/in/", "/in"])
    assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize("uri", ["HTTPS://CDN.test:443/in/a b..mp4?x=../y", "s3://bucket/a/b c.mp4"])
def test_other_spellings_of_a_root_are_accepted(uri):
    assert uris.locate(uri, ["https://cdn.test/in/", "s3://bucket"]).parts[-1].endswith(".mp4")


class Host(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        name, _, query = self.path.removeprefix("/in/").partition("?")
        self.send_response(int(name) if name.isdigit() else 302 if name in ("go", "loop") else 200)
        self.send_header("Location", unquote(query) if name == "go" else "loop")
        if name in ("declared", "cut"):
            self.send_header("Content-Length", "2000" if name == "declared" else "500")
        self.end_headers()
        for _ in range(10 if name == "slow" else 1):
            self.wfile.write(b"x" * 2000 if name == "endless" else b"video")
            time.sleep(0.1 if name == "slow" else 0)

    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("host"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with ThreadingHTTPServer(("127.0.0.1", 0), Host) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.asked, server.root = [], f"https://127.0.0.1:{server.server_port}/in"
        server.settings = Settings(
            data=folder,
            upload_roots=[server.root],
            fetching={"ca_file": folder / "ca.pem", "folder": folder / "downloads"},
            video={"limits": {"max_bytes": 1000}},
        )
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_download_follows_a_redirect_and_leaves_no_trace(host, caplog):
    caplog.set_level(logging.DEBUG)
    downloads = host.settings.fetching.folder
    downloads.mkdir(exist_ok=True)
    (downloads / "resight-upload-of-a-killed-worker").write_bytes(b"left")
    with fetch(f"{host.root}/a", host.settings) as in_use:
        assert read(f"{host.root}/go?/in/a%3Fsignature=SECRET", host.settings) == b"video"
        assert in_use.exists()
    assert not list(downloads.iterdir())
    assert "SECRET" not in caplog.text


@pytest.mark.parametrize(
    ("name", "kind", "cause"),
    [
        ("go?/outside%3F", VideoError, "redirects, and .* outside the upload roots"),
        ("loop?", VideoError, "more than 5 times"),
        ("declared?", VideoError, "too large"),
        ("endless?", VideoError, "too large"),
        ("403?", VideoError, "403"),
        ("404?", FetchError, "404"),
        ("503?", FetchError, "503"),
        ("cut?", FetchError, "could not be fetched"),
    ],
)
def test_failed_download_names_its_cause(host, name, kind, cause):
    with pytest.raises(kind, match=cause) as failure:
        read(f"{host.root}/{name}signature=SECRET", host.settings)
    assert "SECRET" not in str(failure.value)
    assert all(path.startswith("/in/") for path in host.asked)


def test_a_download_that_trickles_runs_out_of_time(host):
    hurried = host.settings.fetching.model_copy(update={"timeout_s": 0.7})
    with pytest.raises(FetchError, match=r"timeout_s|timed out") as failure:
        read(f"{host.root}/slow?signature=SECRET", host.settings.model_copy(update={"fetching": hurried}))
    assert "SECRET" not in str(failure.value)
