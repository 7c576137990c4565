import re

from resight.admin.access import Tokens


def sign_in(site, token, wanted="/videos"):
    return site.post("/sign-in", data={"token": token, "wanted": wanted})


def test_a_session_works_on_every_server_until_its_token_is_revoked(site, start):
    token, other = site.token("ana", "read"), start()
    assert site.get("/videos").status_code == 401
    refused = sign_in(site, "not-the-token")
    assert refused.status_code == 401
    assert "not-the-token" not in refused.text

    path = sign_in(site, f" {token}\n").url.path
    other.cookies = site.cookies
    assert "ana" in site.page(path).text
    assert "ana" in other.page(path).text

    Tokens(site.stores.catalog).revoke("ana", "test")
    assert (site.get(path).status_code, other.get(path).status_code) == (401, 401)
    assert "sign in again" in site.submit(path.replace("videos", "upload")).json()["error"]


def test_the_cookie_goes_only_to_a_path_that_other_ports_cannot_guess(site):
    token = site.token("ana", "read")
    one, other = (sign_in(site, token).history[0].headers["Set-Cookie"] for _ in range(2))
    assert re.search("HttpOnly; Path=/s/[0-9a-f]{16}/; SameSite=Strict", one)
    assert one != other
    assert site.get("/videos").status_code == 401


def test_signing_out_ends_the_session(site):
    path = sign_in(site, site.token("ana", "read")).url.path
    site.post(path.replace("videos", "sign-out"))
    assert site.get(path).status_code == 401


def test_signing_in_leads_only_to_the_consoles_own_pages(site):
    token = site.token("ana", "read")
    assert sign_in(site, token, "/videos?status=failed").url.query == b"status=failed"
    for wanted in ("//elsewhere.example", "https://elsewhere.example", "/\\x", "/a\r\nSet-Cookie: a=b"):
        reply = site.submit("/sign-in", {"token": token, "wanted": wanted})
        assert re.fullmatch("/s/[0-9a-f]{16}/", reply.json()["go"])
