import re
from concurrent.futures import ThreadPoolExecutor

from resight.console.pages import review
from resight.moderation.verdicts import issuing, review_queue
from resight.moderation.verdicts.evidence import Findings
from resight.moderation.verdicts.review_queue import Reviewer, ReviewQueue
from resight.v1.match_pb2 import Segment
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK, ACTION_REVIEW, KIND_OBJECT, Evidence
from resight.v1.upload_pb2 import Upload
from resight.videos import revisions
from tests.console.site import SCRIPTED, Page, Site
from tests.servers import on_both_catalogs


def decide_at_once(site, address, field, anas, bens):
    """Ana and Ben send one form with different values. Return the replies, the one that succeeded first."""
    tokens = {anas: site.token("ana", "moderate"), bens: site.token("ben", "moderate")}
    site.act_as(tokens[anas])

    def decide(value):
        headers = SCRIPTED | {"Authorization": f"Bearer {tokens[value]}"}
        return site.post(address, data={field: value}, headers=headers)

    with ThreadPoolExecutor(2) as both:
        return sorted(both.map(decide, tokens), key=lambda reply: reply.status_code)


@on_both_catalogs
def test_of_two_decisions_at_once_one_is_made_and_the_other_is_told(site, bank_object):
    site.upload("v", b"mug")
    bank_object(site, "v")
    [address] = site.page("/review").all("form", "action", "/review/verdict")
    made, refused = decide_at_once(site, address, "action", "block", "allow")

    assert (made.status_code, refused.status_code) == (200, 409)
    assert f"{site.verdict('v').decision.moderator} has already decided v" in refused.json()["error"]
    assert len(re.findall(r"verdict\.(allow|block)", site.get("/audit.jsonl").text)) == 1


def test_without_the_script_a_refusal_repeats_the_note(site):
    site.upload("v", b"broken")
    [address] = site.page("/review").all("form", "action", "/review/verdict")
    assert "Nothing to review" in site.post(address, data={"action": "block"}).text
    refused = site.post(address, data={"action": "allow", "note": "a <long> thought"})
    assert refused.status_code == 409
    assert "a <long> thought" in Page(refused.text).text


def test_the_queue_is_worked_to_its_end_across_pages(site, monkeypatch):
    monkeypatch.setattr(review, "LISTED", 2)
    for video_id in "abcde":
        site.upload(video_id, b"broken")
    address = site.page("/review").next_page()
    for _ in range(5):
        [form] = site.page(address).all("form", "action", "/review/verdict")
        address = site.change(form, {"action": "block"})["go"]
    assert "Nothing to review" in site.page(address).text
    assert {site.verdict(video_id).action for video_id in "abcde"} == {ACTION_BLOCK}
    assert "Blocked by anonymous" in site.page("/review", list="decided").text


@on_both_catalogs
def test_colleagues_who_decide_at_once_on_two_servers_never_share_a_case(site, start):
    for number in range(15):
        site.upload(f"v{number}", b"broken")

    def decide_four(url):
        address = "/review"
        with Site(base_url=url, timeout=site.timeout, follow_redirects=True, trust_env=False) as own:
            for _ in range(4):
                page = own.page(address)
                assert "open too" not in page.text
                reply = own.submit(*page.all("form", "action", "/review/verdict"), {"action": "allow"})
                address = reply.raise_for_status().json()["go"]

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(decide_four, (site.url, start().url, site.url)))
    assert sum(site.verdict(f"v{number}").action == ACTION_ALLOW for number in range(15)) == 12


def test_a_case_is_handed_out_again_once_its_claim_has_lapsed(site, monkeypatch):
    for video_id in "ab":
        site.upload(video_id, b"broken")
    queue, ana, ben = ReviewQueue(site.stores.catalog), Reviewer("1", "ana"), Reviewer("2", "ben")
    assert [queue.claim_next(each, "open").subject for each in (ana, ben, ana)] == ["a", "b", "a"]
    monkeypatch.setattr(review_queue, "CLAIM_S", 0)
    assert [queue.claim_next(each, "open").subject for each in (ana, ben)] == ["a", "a"]


def test_inconclusive_evidence_between_two_keyframes_is_explained(site, bank_object):
    site.upload("entry", b"mug")
    site.upload("v", b"dog")
    entry_id, brief = bank_object(site, "entry", action="block"), Segment(start_s=0.4, end_s=0.44)
    found = Evidence(entry_id=entry_id, kind=KIND_OBJECT, score=0.9, segments=[brief], inconclusive=True)
    issuing.add_findings(site.stores.catalog, "v", site.verdict("v").revision, Findings([found]))

    text = site.page("/review").text
    assert "Only a part of the picture agrees" in text
    assert "lies between two keyframes" in text


def test_a_form_from_before_the_upgrade_is_refused(site):
    site.upload("v", b"broken")
    [address] = site.page("/review").all("form", "action", "/review/verdict")
    assert site.submit(address, {"ruling": "confirm"}).json() == {
        "error": "The action must be allow or block."
    }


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
    made, refused = decide_at_once(
        site, *page.all("form", "action", "/review/entry"), "change", "confirm", "disable"
    )
    assert (made.status_code, refused.status_code) == (200, 409)
    site.wait_for_entries()
    confirmed = made.json()["said"].startswith("Confirmed")
    assert site.verdict("copy 4").action == (ACTION_BLOCK if confirmed else ACTION_ALLOW)


def test_a_reported_case_shows_its_reports_and_its_uploaders_other_blocks(site):
    for video_id in "ab":
        site.upload(video_id, video_id.encode() + b"mug")
        revisions.describe(site.stores.catalog, Upload(video_id=video_id, uploader_id="<ann>"))
    site.post("/review/verdict?id=a&version=1", data={"action": "block"})
    site.post("/review/report?id=b", data={"source": "viewer", "reason": "a <b>fight</b>"})
    text = site.page("/review?uploader=<ann>").text
    assert "a <b>fight</b>" in text
    assert "Blocked by anonymous" in text
    assert "Nothing fits this filter" in site.page("/review?uploader=bob").text
