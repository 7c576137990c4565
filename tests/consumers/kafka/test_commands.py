"""The way in: kcat with the real networks, `submit`, signed URLs, and a broker that demands a login."""

import json
import ssl
import subprocess
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from resight.consumers.kafka.brokers import check_topics
from resight.errors import StoreError
from resight.settings import Settings
from resight.storage.catalog import Catalog
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_DONE, STATUS_FAILED
from tests import clips
from tests.servers import kafka as broker
from tests.servers import programs
from tests.servers.server import HOST, PATIENCE_S, wait_for
from tests.storm import findings


def test_uploads_from_kcat_give_what_ingest_gives(new_service, kafka):
    kcat = programs.kcat()
    service, size = new_service(light=False), (480, 320)
    clips.write_video(
        service.uploads / "both.mp4", clips.pan("coffee", 1, size) + clips.pan("chelsea", 1, size)
    )
    clips.write_video(service.uploads / "cat.mkv", clips.still("chelsea", 1, size))
    clips.write_video(service.uploads / "man.mp4", clips.still("astronaut", 1, (320, 320)))
    service.run("ingest", "uploads", "--data", "ingested", RESIGHT_KAFKA="")

    ids = {f"uploads/{path.name}": path.as_uri() for path in sorted(service.uploads.iterdir())}
    keyed, *bare = (json.dumps({"video_id": video_id, "uri": uri}) for video_id, uri in ids.items())
    produce = [kcat, "-P", "-b", kafka.address, "-t", service.names.topic("uploads")]
    subprocess.run([*produce, "-K", "|"], input=f"key|{keyed}\n", text=True, check=True, timeout=60)
    subprocess.run(produce, input="\n".join(bare) + "\n", text=True, check=True, timeout=60)
    worker = service.start("all")
    service.drain()

    with closing(Catalog.open(Settings(data=service.folder / "ingested"))) as ingested:
        assert findings(service.catalog) == findings(ingested)
    assert service.published_for("uploads/cat.mkv")[0] == "uploads/both.mp4"
    worker.terminate()
    assert worker.wait(PATIENCE_S) == 0


def test_submit_carries_on_and_a_lane_has_its_own_workers(new_service, s3):
    bucket = s3.new_bucket()
    service = new_service()
    service.environment |= s3.environment | {
        "RESIGHT_UPLOAD_ROOTS": f"{service.uploads.as_uri()},s3://{bucket}"
    }
    for key in ("old/a b.MP4", "old/notes.txt", "older/c.mp4"):
        s3.store(bucket).put(key, b"cat")
    service.write("local.mp4", "cat")
    (service.folder / "list.csv").write_text(
        "Video ID;URI;visibility\r\n007;uploads/local.mp4;PRIVATE\r\n;;\r\n", "utf-8-sig"
    )
    submit = ("submit", "uploads", f"s3://{bucket}/old", "--manifest", "list.csv", "--lane", "backfill")

    assert "topics create --lane backfill" in service.run(*submit, status=1).stderr
    service.run("topics", "create", "--lane", "backfill")
    assert service.run(*submit).stderr == "3 sent.\n"
    service.write("more.mp4", "dog")
    report = service.run(*submit, "absent.mp4", status=1).stderr
    assert all(part in report for part in ("absent.mp4: refused", "3 sent before", "1 sent"))

    service.start("all", "--lane", "backfill")
    assert set(service.settled("uploads/local.mp4", "uploads/more.mp4", "old/a b.MP4", "007")) == {
        STATUS_DONE
    }
    wait_for(lambda: service.published_for("old/a b.MP4") == ["uploads/local.mp4"])
    assert service.values("uploads") == []


@pytest.fixture
def host(tmp_path):
    """An HTTPS server that demands a signature. It fails until `is_up` is set, and redirects /in/away."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status = 503 if not server.is_up else 200 if self.path.endswith("?sig=s3cret") else 403
            self.send_response(302 if self.path.startswith("/in/away") else status)
            self.send_header("Location", "/out/a.mp4?sig=s3cret")
            self.end_headers()
            self.wfile.write(b"cat")

        def log_message(self, *_):
            pass

    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(HOST).configure_cert(context)
    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.is_up, server.ca_file = False, tmp_path / "ca.pem"
        server.root = f"https://{HOST}:{server.server_port}/in"
        authority.cert_pem.write_to_path(server.ca_file)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_signed_url_can_be_replayed_and_is_never_repeated(new_service, host):
    service = new_service(upload_roots=host.root, fetching={"ca_file": str(host.ca_file)})
    worker = service.start()
    service.send(
        {"video_id": "signed", "uri": f"{host.root}/a.mp4?sig=s3cret"},
        {"video_id": "away", "uri": f"{host.root}/away.mp4?sig=s3cret"},
        {"video_id": "misspelt", "url": f"{host.root}/a.mp4?sig=s3cret"},
    )
    assert set(service.settled("signed", "away", "misspelt")) == {STATUS_FAILED}
    assert "outside the upload roots" in service.record("away").error

    host.is_up = True
    service.run("dead-letters", "replay", "signed")
    service.drain()
    assert service.record("signed").status == STATUS_DONE
    ours = [
        value for kind in ("shots", "tracklets", "features", "dead-letters") for value in service.values(kind)
    ]
    ours += [value for value in service.values("uploads") if not value.startswith(b"{")]
    ours += [worker.log.read_bytes(), service.run("show", "--json").stdout.encode()]
    assert not [value for value in ours if b"s3cret" in value]


def test_tls_and_sasl_are_settings(new_service, kafka):
    login = {"sasl_mechanism": "PLAIN", "username": broker.USERNAME, "password": broker.PASSWORD}
    secure = login | {"ca_file": str(kafka.ca_file)}
    service = new_service(kafka=kafka.secure_address, broker=secure, topics={"encoding": "json"})
    service.start()
    for name in "ab":
        service.send(Upload(video_id=name, uri=service.write(name, "cat")).SerializeToString())
    service.drain()
    assert sorted(json.loads(value)["video_id"] for value in service.values("matches")) == ["a", "b"]

    for wrong in (secure | {"password": "wrong"}, login | {"tls": True}):
        with pytest.raises(StoreError, match="broker"):
            check_topics(Settings(kafka=kafka.secure_address, broker=wrong | {"timeout_s": 2}))


def test_mistakes_are_named(new_service):
    service = new_service()
    assert "RESIGHT_KAFKA" in service.run("consume", "shots", status=1, RESIGHT_KAFKA="").stderr
    assert "host:port" in service.run("topics", "create", status=1, RESIGHT_KAFKA="localhost:kafka").stderr
    assert "no stage shot:" in service.run("consume", "shot", status=1).stderr

    rows = ['{"video_id": "a", "delete": true}', "", "oops", '{"video_id": "b", "uri": "elsewhere.mp4"}']
    (service.folder / "list.jsonl").write_text("\n".join(rows))
    report = service.run("submit", "--manifest", "list.jsonl", status=1).stderr
    assert all(part in report for part in ("line 3: refused: it is not JSON", "line 4: refused", "1 sent"))
