import socket
import ssl

import httpx
import pytest
import trustme

from resight.errors import ResightError
from resight.storage.catalog import listing

ELSEWHERE = [
    {"Sec-Fetch-Site": "cross-site", "Origin": "https://elsewhere.example"},
    {"Sec-Fetch-Site": "same-site", "Origin": "http://127.0.0.1:1"},
    {"Origin": "http://127.0.0.1:1"},
    {"Origin": "null"},
    {"Referer": "http://127.0.0.1:1/page"},
]


def test_another_site_can_link_to_a_page_and_do_nothing_else(site):
    site.upload("v", b"cat")
    for headers in ELSEWHERE:
        assert site.post("/video/delete?id=v", headers=headers).status_code == 403
        assert site.post("/sign-out", headers=headers).status_code == 403
        for path in ("/picture/video?id=v", "/audit.csv", "/bank/hashes.csv?name=a"):
            assert site.get(path, headers=headers).status_code == 403
        assert site.get("/video?id=v", headers=headers | {"Sec-Fetch-Dest": "iframe"}).status_code == 403
        assert site.get("/video?id=v", headers=headers | {"Sec-Fetch-Dest": "document"}).status_code == 200
    assert listing.count(site.stores.catalog) == 1

    assert site.post("/video/delete?id=v", headers={"Origin": site.url}).status_code == 200
    assert listing.count(site.stores.catalog) == 0


def test_every_reply_forbids_framing_and_foreign_code(site):
    for path in ("/videos", "/static/console.js", "/nowhere"):
        headers = site.get(path).headers
        policy = headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert headers["Cross-Origin-Resource-Policy"] == "same-origin"


def test_only_its_own_names_are_answered(fake_vision, start):
    site = start(console={"names": ["Console.example"]})

    def status(host):
        return site.get("/videos", headers={"Host": host}).status_code

    assert [status(host) for host in ("localhost:9", "[::1]:9", "127.0.0.1")] == [200] * 3
    foreign = ("rebound.example", "127.0.0.1.example", "localhost.example:80", "console.example", "[", "")
    assert {status(host) for host in foreign} == {421}

    site.act_as(site.token("ana", "read"))
    assert (status("console.example:443"), status("rebound.example")) == (200, 421)


def test_it_serves_tls_and_can_demand_a_certificate(fake_vision, start, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        pem := tmp_path / "own.pem"
    )
    site = start(api={"tls_certificate": pem, "tls_key": pem, "tls_client_ca": tmp_path / "ca.pem"})
    context = ssl.create_default_context(cafile=tmp_path / "ca.pem")
    with pytest.raises(httpx.TransportError):
        httpx.get(f"{site.url}/videos", verify=context, trust_env=False)

    authority.issue_cert("ana.example").configure_cert(context)
    reply = httpx.post(f"{site.url}/sign-in", data={"token": site.token("ana", "read")}, verify=context)
    assert site.url.startswith("https://")
    assert "Secure" in reply.headers["Set-Cookie"]


def test_a_port_in_use_is_named(site, start):
    with pytest.raises(ResightError, match=f"port {site.base_url.port}.*console.port"):
        start(console={"port": site.base_url.port})


def test_a_sender_that_stalls_frees_its_thread(fake_vision, start):
    site = start(console={"stall_s": 0.2})
    with socket.create_connection((site.base_url.host, site.base_url.port), timeout=20) as sender:
        sender.sendall(
            b"POST /sign-in HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n"
            b"Content-Type: application/x-www-form-urlencoded\r\n\r\ntoken="
        )
        assert sender.recv(12) == b"HTTP/1.1 400"
