import hashlib

from resight.v1.moderation_pb2 import ACTION_REVIEW
from tests import sightings


def test_a_list_is_imported_reviewed_and_exported(site_with_frames):
    site = site_with_frames
    site.upload("v", sightings.png())
    site.change("/banks", {"name": "shared", "action": "review"})
    digest = hashlib.sha256(sightings.png()).hexdigest()
    content = f"sha256,reason\n{digest},<b>Fake</b>\n".encode()

    site.change("/bank/import", files=[("file", ("a.csv", content))], name="shared")

    assert site.verdict("v").action == ACTION_REVIEW
    assert "<b>Fake</b>" in site.page("/review", id="v").text
    bank = site.page("/bank", name="shared")
    assert "SHA-256" in bank.text
    assert "Prune" in site.get(bank.link("/bank/import")).text
    assert f'"video_sha256","{digest}"' in site.get(bank.link("hashes.csv")).text
    told = site.submit("/bank/import", files=[("file", ("b.csv", content + b"zz,"))], name="shared").json()
    assert "b.csv: 0 hashes added, 1 unchanged, 1 unreadable.\nLine 3: 'zz' is no hash" in told["error"]


def test_an_entry_shows_a_listed_file_that_has_no_frames(site_with_frames):
    site, content = site_with_frames, sightings.png()[:20]
    site.upload("v", content)
    site.change("/banks", {"name": "shared", "action": "block"})
    digest = hashlib.sha256(content).hexdigest()
    site.change("/bank/import", files=[("file", ("a.txt", digest.encode()))], name="shared")

    assert "Failed" in site.get(site.page("/review", id="v").link("/entry?")).text
