"""What qdrant-client sends for the index, and how it takes a server's faults. The server here is a script."""

import json
import ssl
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from resight.admin.doctor import examine
from resight.errors import ResightError, StoreError
from resight.settings import Settings
from resight.storage.catalog.analyses import MajorObject, ObjectKey
from resight.storage.index.chunks import ChunkIndex
from resight.storage.index.objects import ObjectIndex
from tests.fakes import embedding_of

CAT = MajorObject(ObjectKey("a", 1, "cat"), "cat", [embedding_of("cat")])


class Script(BaseHTTPRequestHandler):
    def answer(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        self.server.heard.append((self.command, self.path, body, self.headers["api-key"]))
        last = self.path.partition("?")[0].rpartition("/")[2]
        usual = {
            "collections": {"collections": []},
            "exists": {"exists": False},
            "index": {"status": "completed"},
        }
        status, result = self.server.to_upserts if last == "points" else (200, usual.get(last, True))
        self.send_response(status)
        self.send_header("Retry-After", "1")
        self.end_headers()
        about = {"title": "qdrant", "version": self.server.version}
        answer = {"result": result, "status": "ok", "time": 0} if last else about
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_PUT = answer

    def log_message(self, *args):
        pass


@pytest.fixture
def server(request, tmp_path):
    scheme = getattr(request, "param", "https")
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with ThreadingHTTPServer(("127.0.0.1", 0), Script) as server:
        if scheme == "https":
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.heard, server.to_upserts, server.version = [], (200, {"status": "completed"}), "1.19.0"
        stores = {"qdrant_ca_file": tmp_path / "ca.pem", "qdrant_api_key": "key"}
        server.settings = Settings(
            data=tmp_path / "data",
            index=f"{scheme}://127.0.0.1:{server.server_port}",
            stores=stores | {"qdrant_shards": 6, "qdrant_replicas": 2},
        )
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_writes_wait_for_every_replica_and_follow_the_payload_indexes(server):
    with closing(ObjectIndex.open(server.settings)) as index:
        index.add([CAT])
    create, *fields, upsert = [(path, body) for method, path, body, _ in server.heard if method == "PUT"]
    assert create[1] == {
        "vectors": {"size": 256, "distance": "Cosine", "datatype": "float16", "memory": "cold"},
        "hnsw_config": {"m": 16, "ef_construct": 100, "full_scan_threshold": 2000},
        "quantization_config": {"scalar": {"type": "int8", "memory": "cached"}},
        "shard_number": 6,
        "replication_factor": 2,
        "write_consistency_factor": 2,
    }
    assert [body["field_name"] for _, body in fields] == ["video_id", "revision"]
    assert upsert[0] == f"{create[0]}/points?wait=true"
    assert {key for *_, key in server.heard} == {"key"}


@pytest.mark.parametrize(
    "answer", [(200, {"status": "acknowledged"}), (200, {"status": "wait_timeout"}), (429, None), (404, None)]
)
def test_a_write_that_is_not_confirmed_is_a_fault_of_the_store(server, answer):
    server.to_upserts = answer
    with closing(ObjectIndex.open(server.settings)) as index, pytest.raises(StoreError, match="index"):
        index.add([CAT])


def test_the_server_is_not_asked_to_weigh_terms_since_it_counts_within_each_shard(server):
    with closing(ObjectIndex.open(server.settings)) as index:
        ChunkIndex(index.collections).prepare()
    create = next(body for method, _, body, _ in server.heard if method == "PUT")
    assert create["sparse_vectors"]["terms"].keys() == {"index"}


@pytest.mark.parametrize("version", ["1.9.7", "1.18.2"])
def test_a_server_that_would_hold_the_index_in_memory_is_refused_at_the_start_and_by_doctor(server, version):
    server.version = version
    server.settings.data.mkdir()
    with pytest.raises(StoreError, match=f"Qdrant {version}.* 1.19 or later"):
        ObjectIndex.open(server.settings)
    [fault] = (each for each in examine(server.settings, {}) if not each.ok)
    assert (fault.part, "1.19 or later" in fault.detail) == ("index", True)


@pytest.mark.parametrize("server", ["http"], indirect=True)
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_key_goes_over_plain_http_with_no_warning(server):
    server.version = "2.0.0-dev"
    ObjectIndex.open(server.settings).close()
    assert {key for *_, key in server.heard} == {"key"}


def test_a_certificate_that_is_not_trusted_is_refused(server):
    with pytest.raises(StoreError, match="CERTIFICATE_VERIFY_FAILED"):
        ObjectIndex.open(Settings(index=server.settings.index))


@pytest.mark.parametrize("url", ["127.0.0.1:1", "grpc://127.0.0.1:1", "http://me:SECRET@127.0.0.1:1"])
def test_a_url_of_another_form_is_refused_without_being_shown(url):
    with pytest.raises(ResightError, match="write http") as refusal:
        ObjectIndex.open(Settings(index=url))
    assert "SECRET" not in str(refusal.value)
