import re

from resight.console.server import make_app
from tests import sightings

RIGHTS = {
    "review": {"moderate"},
    "banks": {"admin"},
    "banks.listing": {"moderate", "admin"},
    "banks.one": {"moderate", "admin"},
    "banks.entry_form": {"moderate", "admin"},
    "banks.add_entry": {"moderate", "admin"},
    "banks.entry_page": {"moderate", "admin"},
    "banks.change_entry": {"moderate", "admin"},
    "descriptions": {"moderate", "admin"},
    "descriptions.preview": {"moderate"},
    "descriptions.add_classifier": {"admin"},
    "videos": {"read", "moderate", "admin"},
    "videos.use_box": {"read", "moderate"},
    "videos.related": {"read", "moderate"},
    "videos.delete": {"admin"},
    "videos.match_page": {"read", "moderate"},
    "videos.dismiss_pair": {"moderate"},
    "pictures": {"read", "moderate"},
    "playback": {"moderate"},
    "search": {"read", "moderate"},
    "upload": {"admin"},
    "pipeline": {"read", "moderate", "admin"},
    "hash_lists": {"moderate", "admin"},
    "holds": {"moderate", "admin"},
    "holds.place": {"admin"},
    "holds.release": {"admin"},
    "audit": {"moderate", "admin"},
}


def test_every_address_needs_a_token_and_its_right(site):
    tokens = {right: site.token(right, right) for right in ("read", "moderate", "admin")}
    for rule in make_app(None).url_map.iter_rules():
        if rule.endpoint in ("static", "home") or rule.endpoint.startswith("sessions."):
            continue
        path = re.sub(r"<any\((\w+).*>", r"\1", rule.rule) + "?id=none"
        method = "POST" if "POST" in rule.methods else "GET"
        assert site.request(method, path).status_code == 401, path
        statuses = {
            right: site.request(method, path, headers={"Authorization": f"Bearer {token}"}).status_code
            for right, token in tokens.items()
        }
        wanted = RIGHTS.get(rule.endpoint) or RIGHTS[rule.endpoint.partition(".")[0]]
        assert {right for right, status in statuses.items() if status != 403} == wanted, path
        assert max(statuses.values()) < 500, path


def test_only_a_moderator_is_shown_matches_with_private_videos(site):
    site.upload("public", b"cat")
    site.upload("secret", b"cat", private="on")
    match = site.page("/video", id="public").link("/match?")

    site.act_as(site.token("service", "read"))
    assert "secret" not in site.page("/video", id="public").html
    assert site.get(match).status_code == 404
    site.act_as(site.token("ana", "moderate"))
    assert "secret" in site.page(match).text


def test_only_a_moderators_search_finds_private_videos(site_with_frames):
    site = site_with_frames
    site.upload("secret", sightings.video(True), private="on")
    for right, finds_it in (("read", False), ("moderate", True)):
        site.act_as(site.token(right, right))
        assert (
            "secret" in site.submit("/search", files={"file": ("a.png", sightings.png())}).text
        ) == finds_it
