"""A damaged blob never ends in a quiet `allow`, and costs only the video or entry that it belongs to."""

import os
import time
from pathlib import Path

import pytest

from resight import Library
from resight.admin.backups import back_up, restore
from resight.errors import ResightError
from resight.matches.related import related_videos
from resight.storage.blobs import Blobs, video_folder
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK, ACTION_REVIEW
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_DONE, STATUS_PARTIAL
from resight.v1.video_service_pb2 import GetRelatedVideosRequest
from resight.videos.inbox import Inbox
from tests import sightings
from tests.damage import harm
from tests.reuploads import content
from tests.servers import on_both_catalogs

OLD = video_folder("old").removeprefix("v1/") + "/*"
every_harm = pytest.mark.parametrize("damage", harm.EVERY_HARM)


def folder_of(site, name):
    [entry_id] = site.library.banks.find("banned", name)
    return f"entries/{entry_id}"


def record_of(library):
    """What people have done, which no restore may change."""
    return (
        [(entry.entry_id, entry.state) for entry in library.banks.every_entry("banned")],
        library.verdicts.get("old").decision,
        [(hold.hold_id, hold.note) for hold in library.holds.every()],
        list(library.audit.records()),
    )


@every_harm
def test_each_kind_of_blob_is_damaged_in_turn_and_no_banked_copy_is_allowed(site, damage, tmp_path):
    clip, thing = folder_of(site, "clip.mp4"), folder_of(site, "thing.png")
    uploads = {clip: content("mirrored"), thing: sightings.video(True), OLD: content("other")}
    blobs = [
        (path, uploads.get(folder))
        for folder in (*uploads, "holds/*")
        for path in sorted((site.settings.data / "blobs/v1").glob(f"{folder}/*"))
    ]
    assert len(blobs) == 9
    for path, upload in blobs:
        whole = path.read_bytes()
        damage(path)
        if upload:
            verdict = site.upload(upload)
            assert verdict.status == STATUS_DONE, path
            assert (verdict.action == ACTION_ALLOW) == (upload == content("other")), path
            site.library.delete(verdict.video_id)
        assert any(path.name in fault for fault in site.faults().values()), path
        path.write_bytes(whole)
        site.library.reindex()
    assert not site.faults()

    for path, _ in blobs:
        damage(path)
    back_up(site.settings, tmp_path / "backup")
    restore(restored := site.settings.embedded_in(tmp_path / "restored"), tmp_path / "backup")
    with Library(restored) as library:
        (*kept, audit), (*before, old_audit) = record_of(library), record_of(site.library)
        assert kept == before
        assert audit[: len(old_audit)] == old_audit
        Path("copy").write_bytes(content("mirrored"))
        library.ingest("copy")
        assert library.verdicts.get("copy").action == ACTION_REVIEW


@on_both_catalogs
def test_a_damaged_entry_holds_uploads_for_review_until_its_file_is_added_again(site):
    harm.empty(site.blob(f"{folder_of(site, 'clip.mp4')}/*.features"))
    site.restart()
    unrelated, copy = site.upload(sightings.video(False)), site.upload(content("mirrored"))
    assert (unrelated.action, unrelated.open) == (ACTION_REVIEW, True)
    assert "clip.mp4" in unrelated.error
    assert site.upload(sightings.video(True)).action == ACTION_BLOCK

    site.bank("clip.mp4", content("original"))
    assert (site.action(unrelated.video_id), site.action(copy.video_id)) == ("allow", "block")
    assert not site.faults()


def test_uploads_are_released_while_the_damaged_entry_is_disabled_and_once_it_is_removed(site):
    harm.missing(site.blob(f"{folder_of(site, 'thing.png')}/*.points"))
    video_id, banks = site.upload(content("murky")).video_id, site.library.banks
    assert site.action(video_id) == "review"
    for change, action in ("disable", "allow"), ("enable", "review"), ("remove", "allow"):
        banks.change(change, "banned", banks.find("banned", "thing.png"))
        banks.settle()
        assert site.action(video_id) == action
    assert not site.faults()


def test_a_damaged_video_is_named_and_keeps_its_block_and_ingesting_it_again_mends_it(site):
    site.ingest("copy", content("mirrored"))
    harm.cut(site.blob(video_folder("copy").removeprefix("v1/") + "/*/*.keyframes"))
    assert site.ingest("duplicate", content("mirrored")).status == STATUS_DONE
    verdict = site.library.verdicts.get("copy")
    assert (verdict.action, verdict.status) == (ACTION_BLOCK, STATUS_PARTIAL)
    assert "copy: " in site.faults()["videos"]

    harm.missing(site.blob(f"{OLD}/*.strip"))  # which nothing has noticed
    site.ingest("old", content("other"))
    assert site.ingest("copy", content("mirrored")).status == STATUS_DONE
    assert not site.faults()
    assert site.library.verdicts.get("old").decision.note == "seen"


def test_a_damaged_video_fails_no_other_videos_recommendations(site, settings, stores):
    for video_id, name in ("one", "murky"), ("two", "blink"):
        site.ingest(video_id, content(name))
    harm.empty(site.blob(video_folder("two").removeprefix("v1/") + "/*/*.keyframes"))
    [related] = related_videos(GetRelatedVideosRequest(video_id="one"), settings, stores).videos
    assert (related.video_id, related.thumbnail) == ("two", b"")
    assert site.library.show("two").status == STATUS_PARTIAL


def test_a_mistyped_blob_store_damages_nothing(site, tmp_path):
    with Library(site.settings.model_copy(update={"blobs": (tmp_path / "typo").as_uri()})) as library:
        with pytest.raises(ResightError, match="check the setting blobs"):
            library.reindex()
        assert library.verdicts.get("old").status == STATUS_DONE


def test_stray_files_stop_no_deletion_and_cost_no_entry(site):
    blobs = site.settings.data / "blobs"
    for folder in [blobs, *(path for path in blobs.rglob("*") if path.is_dir())]:
        (folder / ".DS_Store").write_text("stray")
    long_ago = time.time() - 86_400
    for path in blobs.rglob("*"):
        os.utime(path, (long_ago, long_ago))
    site.library.delete("old")
    site.library.compact()
    assert not list(blobs.glob(f"v1/{OLD}"))
    assert not site.faults()


@every_harm
def test_a_damaged_submission_stops_no_other(tmp_path, damage):
    inbox = Inbox(Blobs(tmp_path))
    lost, kept = (inbox.add(Upload(video_id=name * 20, uri="file:///a")) for name in "ab")
    damage(tmp_path / f"v1/inbox/{lost}.request")
    assert list(inbox.requests()) == [kept]


@pytest.mark.parametrize("damage", harm.EVERY_HARM)
def test_a_damaged_catalog_is_refused_and_never_begun_anew(site, damage):
    site.library.close()
    damage(site.settings.data / "catalog.sqlite")
    with pytest.raises(ResightError, match="catalog"):
        site.restart()
