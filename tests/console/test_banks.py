from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK, ACTION_REVIEW
from tests import sightings


def test_verdicts_follow_changes_to_entries_and_banks(site, bank_object):
    site.upload("v", b"mug")
    entry_id = bank_object(site, "v", "mugs")
    for path, form, fields, action in (
        ("/bank", {"action": "block"}, {"name": "mugs"}, ACTION_BLOCK),
        ("/entry/disable", {}, {"id": entry_id}, ACTION_ALLOW),
        ("/entry/enable", {}, {"id": entry_id}, ACTION_BLOCK),
        ("/bank", {"action": "review"}, {"name": "mugs"}, ACTION_REVIEW),
        ("/bank", {"trial": "on"}, {"name": "mugs"}, ACTION_ALLOW),
    ):
        site.change(path, form, version=site.banks.get("mugs").version, **fields)
        assert site.verdict("v").action == action, (path, form)
    assert "trial would review" in site.page("/video", id="v").text

    site.change("/entry/remove", id=entry_id)
    assert "No entries yet" in site.page("/bank", name="mugs").text
    site.change("/bank/remove", name="mugs")
    assert "No banks yet" in site.page("/banks").text


def test_files_boxes_and_stored_videos_become_entries(site_with_frames):
    site = site_with_frames
    site.upload("v", sightings.video(True))
    site.change("/banks", {"name": "all", "action": "review"})
    files = [("file", ("../a.mp4", sightings.video(False))), ("file", ("b.png", sightings.png()))]
    site.change("/entries/new", files=files, bank="all")
    site.change("/entries/new", {"bank": "all"}, id="v", at=1.5, box=",".join(map(str, sightings.BOX)))
    site.change("/entries/new", {"bank": "all", "external_id": "T-1"}, id="v")

    assert {entry.name for entry in site.entries("all")} == {"../a.mp4", "b.png", "v at 1.5 s", "v"}
    assert len(set(site.page("/bank", name="all", find="T-1").all("a", "href", "/entry?"))) == 1
    for evidence in site.verdict("v").evidence:
        case = site.page("/review", id="v", evidence=evidence.entry_id)
        ours, theirs = case.all("img", "src", "large")
        assert evidence.entry_id in theirs
        assert site.get(ours).is_success
        assert site.get(theirs).is_success
        assert bool(case.all("rect", "x")) == bool(evidence.boxes)


def test_a_refusal_names_its_cause(site_with_frames):
    site = site_with_frames
    site.change("/banks", {"name": "b", "action": "block"})
    taken = site.submit("/banks", {"name": " b ", "action": "block"})
    assert taken.json()["error"] == "There is a bank named b already."
    files = [("file", ("good.png", sightings.png())), ("file", ("bad.png", b"text"))]
    cause = site.submit("/entries/new", files=files, bank="b").json()["error"]
    assert "Added 1 entry." in cause
    assert "Taken: good.png\nRefused bad.png: Not a video or picture" in cause
    assert site.submit("/entries/new", files=files, bank="gone").status_code == 404
