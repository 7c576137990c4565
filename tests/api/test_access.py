import grpc
import pytest
import trustme
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from resight import Library
from resight.admin.access import Access
from resight.api import moderation
from resight.api.videos import SERVICE
from resight.errors import ResightError
from resight.settings import load_settings
from resight.v1.upload_pb2 import VISIBILITY_PUBLIC, Upload
from tests.api.client import Client, refused

OLD, NEW, MODERATOR, ADMIN = (word * 16 for word in "onma")
TOKENS = {"read_tokens": [OLD, NEW], "moderate_tokens": [MODERATOR], "admin_tokens": [ADMIN]}
RIGHTS = {
    "admin": "SubmitVideo StreamVideo DeleteVideo PlaceHold ReleaseHold CreateBank UpdateBank RemoveBank",
    "moderate": "DismissMatches GetReviewQueue Decide ReportVideo",
    "moderate or admin": "ListHolds ListAuditRecords ListBanks AddEntry StreamEntry GetEntry ListEntries "
    "ImportHashes ExportHashes ChangeEntries",
    "read or moderate": "GetVerdict BatchGetVerdicts ListVerdicts",
}


def test_every_call_is_refused_without_its_own_right(serve):
    client = serve(TOKENS)
    for method in (*SERVICE.methods, *moderation.SERVICE.methods):
        call = client.channel.stream_unary(f"/{method.containing_service.full_name}/{method.name}")
        for header in ("", "Bearer ", f"Bearer {OLD[:-1]}", f"Bearer {OLD}x", OLD, f"Basic {ADMIN}"):
            with refused("UNAUTHENTICATED"):
                call(iter([b""]), metadata=[("authorization", header)] if header else [], timeout=30)
        right = next((right for right, names in RIGHTS.items() if method.name in names.split()), "read")
        for token in (tokens[0] for name, tokens in TOKENS.items() if name.partition("_")[0] not in right):
            with refused("PERMISSION_DENIED", right):
                call(iter([b""]), metadata=[("authorization", f"Bearer {token}")], timeout=30)

    client.SubmitVideo(token=ADMIN, upload=Upload(video_id="a", visibility=VISIBILITY_PUBLIC))
    assert not client.ListVideos(token=OLD).videos
    assert not client.ListVideos(token=NEW).videos


def test_a_named_token_closes_a_running_server_and_revoking_it_does_not_open_it(client):
    client.add("a", "dog")
    with Library(client.settings) as library:
        token = library.tokens.create("ana", ["admin"], "root").secret
        with refused("UNAUTHENTICATED"):
            client.ListVideos()
        with refused("PERMISSION_DENIED"):
            client.ListVideos(token=token)
        assert client.DeleteVideo(token=token, video_id="a").existed
        library.tokens.revoke("ana", "root")
        for shown in (token, None):
            with refused("UNAUTHENTICATED"):
                client.DeleteVideo(token=shown, video_id="a")
        by_people = [each for each in library.audit.records() if each.actor != "resight"]
        assert [(each.actor, each.act, each.subject) for each in by_people] == [
            ("root", "token.create", "ana"),
            ("ana", "video.delete", "a"),
            ("root", "token.revoke", "ana"),
        ]


def test_health_needs_no_token_and_tells_of_a_drain(serve):
    client = serve(TOKENS | {"drain_s": 0.5})
    health = HealthStub(client.channel)
    assert health.Check(HealthCheckRequest(), timeout=30).status == HealthCheckResponse.SERVING
    watch = health.Watch(HealthCheckRequest(service=SERVICE.full_name), timeout=30)
    assert next(watch).status == HealthCheckResponse.SERVING
    client.stop_server()
    assert next(watch).status == HealthCheckResponse.NOT_SERVING


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "localhost.test", "192.0.2.1"])
def test_any_address_but_loopback_needs_a_token(host, stores):
    with pytest.raises(ResightError, match="needs a token"):
        Access(load_settings(api={"host": host}), stores.catalog)
    assert Access(load_settings(api={"host": host, "read_tokens": [OLD]}), stores.catalog).needs_tokens


def test_tokens_come_from_a_variable_and_are_never_shown(monkeypatch):
    monkeypatch.setenv("RESIGHT_API__READ_TOKENS", f"{OLD}, {NEW}\n")
    monkeypatch.setenv("RESIGHT_API__ADMIN_TOKENS", "1234567890123456")
    settings = load_settings()
    assert [token.get_secret_value() for token in settings.api.read_tokens] == [OLD, NEW]
    assert OLD not in repr(settings)
    monkeypatch.setenv("RESIGHT_API__READ_TOKENS", "hunter2")
    with pytest.raises(ResightError, match="16 or more") as refusal:
        load_settings()
    assert "hunter2" not in str(refusal.value)


def test_tls_with_client_certificates(serve, tmp_path):
    authority = trustme.CA()
    ours, theirs = authority.issue_cert("127.0.0.1"), authority.issue_cert("client")
    files = {
        "tls_certificate": ours.cert_chain_pems[0],
        "tls_key": ours.private_key_pem,
        "tls_client_ca": authority.cert_pem,
    }
    for name, pem in files.items():
        pem.write_to_path(tmp_path / name)
    plain = serve({name: tmp_path / name for name in files})

    def list_videos(*identity):
        credentials = grpc.ssl_channel_credentials(authority.cert_pem.bytes(), *identity)
        with grpc.secure_channel(plain.address, credentials) as channel:
            return Client(channel).ListVideos()

    assert not list_videos(theirs.private_key_pem.bytes(), theirs.cert_chain_pems[0].bytes()).videos
    for call in (list_videos, plain.ListVideos):
        with refused("UNAVAILABLE"):
            call()
    with pytest.raises(ResightError, match=r"cannot use .*tls_client_ca for TLS"):
        serve({"tls_certificate": tmp_path / "tls_certificate", "tls_key": tmp_path / "tls_client_ca"})


def test_a_second_server_cannot_share_the_port(serve, client):
    with pytest.raises(ResightError, match="in use"):
        serve({"port": int(client.address.rpartition(":")[2])})
