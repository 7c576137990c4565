from concurrent.futures import ThreadPoolExecutor

from resight.console.pages import review
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK, ACTION_REVIEW
from tests.console.site import SCRIPTED, Page
from tests.servers import on_both_catalogs


def decide_at_once(site, address):
    """Ana confirms while Ben overturns. Return the replies, the one that succeeded first."""
    tokens = {"confirm": site.token("ana", "moderate"), "overturn": site.token("ben", "moderate")}
    site.act_as(tokens["confirm"])

    def decide(ruling):
        headers = SCRIPTED | {"Authorization": f"Bearer {tokens[ruling]}"}
        return site.post(address, data={"ruling": ruling}, headers=headers)

    with ThreadPoolExecutor(2) as both:
        return sorted(both.map(decide, tokens), key=lambda reply: reply.status_code)


@on_both_catalogs
def test_of_two_decisions_at_once_one_is_made_and_the_other_is_told(site, bank_object):
    site.upload("v", b"mug")
    bank_object(site, "v")
    made, refused = decide_at_once(site, *site.page("/review").all("form", "action", "/review/verdict"))

    assert (made.status_code, refused.status_code) == (200, 409)
    assert f"{site.verdict('v').decision.moderator} has already decided v" in refused.json()["error"]
    assert site.get("/audit.jsonl", params={"subject": "v"}).text.count("verdict") == 1


def test_without_the_script_a_refusal_repeats_the_note(site):
    site.upload("v", b"broken")
    [address] = site.page("/review").all("form", "action", "/review/verdict")
    assert "Nothing to review" in site.post(address, data={"ruling": "confirm"}).text
    refused = site.post(address, data={"ruling": "overturn", "note": "a <long> thought"})
    assert refused.status_code == 409
    assert "a <long> thought" in Page(refused.text).text


def test_the_queue_is_worked_to_its_end_across_pages(site, monkeypatch):
    monkeypatch.setattr(review, "LISTED", 2)
    for video_id in "abcde":
        site.upload(video_id, b"broken")
    address = site.page("/review").next_page()
    for _ in range(5):
        [form] = site.page(address).all("form", "action", "/review/verdict")
        address = site.change(form, {"ruling": "confirm"})["go"]
    assert "Nothing to review" in site.page(address).text
    assert {site.verdict(video_id).action for video_id in "abcde"} == {ACTION_BLOCK}
    assert "Confirmed by anonymous" in site.page("/review", list="decided").text


@on_both_catalogs
def test_a_flood_is_one_case_with_one_decision(fake_vision, start, bank_object):
    site = start(moderation={"flood": {"videos": 2}})
    site.upload("first", b"mug")
    bank_object(site, "first", action="block")
    for number in range(5):
        site.upload(f"copy {number}", b"mug")
    site.wait_for_entries()
    assert site.verdict("copy 4").action == ACTION_REVIEW

    page = site.page("/review")
    assert "Flood of 6 videos" in page.text
    assert not page.all("a", "href", "list=open&id=")
    made, refused = decide_at_once(site, *page.all("form", "action", "/review/entry"))
    assert (made.status_code, refused.status_code) == (200, 409)
    site.wait_for_entries()
    confirmed = made.json()["said"].startswith("Confirmed")
    assert site.verdict("copy 4").action == (ACTION_BLOCK if confirmed else ACTION_ALLOW)
