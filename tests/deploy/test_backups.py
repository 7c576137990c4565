import json
import shutil
import sys
from contextlib import closing

import pytest

from resight import Library
from resight.admin import backups
from resight.admin.backups import back_up, restore
from resight.errors import ResightError
from resight.storage.blobs import Blobs
from resight.storage.catalog import Catalog, analyses
from resight.storage.packs import read_keyframes
from resight.v1.video_pb2 import STATUS_DONE, STATUS_PENDING
from tests.deploy.tools import run


@pytest.fixture
def library(settings, fake_vision, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Library(settings) as library:
        add(library, a="cat", b="cat dog")
        yield library


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "it's a backup?"


@pytest.fixture
def fresh(settings, tmp_path):
    return settings.embedded_in(tmp_path / "restored")


def add(library, **videos):
    for name, things in videos.items():
        (path := library.settings.data.with_name(f"{name}.mp4")).write_text(things)
        [outcome] = library.ingest(path.name, replace=True)
        assert outcome.status == STATUS_DONE


def keyframes(settings, video_id):
    with closing(Catalog.open(settings)) as catalog:
        return list(read_keyframes(Blobs.open(settings), analyses.analysis_of(catalog, video_id).keyframes))


def matched(library, video_id):
    return sorted({match.other_video_id for match in library.matches(video_id).objects})


def test_a_backup_taken_during_an_ingest_restores_to_a_working_folder(library, fake_vision, backup, fresh):
    resight = (sys.executable, "-m", "resight")
    fake_vision.while_tracking = lambda _: run(*resight, "backup", backup, "--data", library.settings.data)
    add(library, c="dog")
    fake_vision.while_tracking = lambda _: None
    run(*resight, "restore", backup, "--data", fresh.data)

    with Library(fresh) as restored:
        assert restored.show("b.mp4") == library.show("b.mp4")
        assert keyframes(fresh, "b.mp4") == [b"cat dog"]
        assert restored.show("c.mp4").status == STATUS_PENDING
        add(restored, c="dog", d="cat")
        assert matched(restored, "b.mp4") == ["a.mp4", "c.mp4", "d.mp4"]


def test_videos_that_change_while_the_blobs_are_copied_are_whole_or_gone(library, backup, fresh, monkeypatch):
    really_copy, changes = shutil.copyfile, [lambda: (library.delete("a.mp4"), add(library, b="horse"))]

    def copy_then_change(*paths):
        copied = really_copy(*paths)
        while changes:
            changes.pop()()
        return copied

    monkeypatch.setattr(backups.shutil, "copyfile", copy_then_change)
    assert back_up(library.settings, backup).videos == 1
    restore(fresh, backup)

    assert keyframes(fresh, "b.mp4") == [b"horse"]
    assert [blob.read_bytes() for blob in backup.glob("blobs/**/*.*")] == [b"horse"]


def test_submissions_that_wait_are_kept_and_half_written_blobs_are_not(library, backup, fresh):
    for name in ("waiting.request", "streaming.video#1"):
        (path := library.settings.data / "blobs/v1/inbox" / name).parent.mkdir(exist_ok=True)
        path.write_text("bytes")
    back_up(library.settings, backup)
    restore(fresh, backup)

    assert [path.name for path in fresh.data.glob("blobs/v1/inbox/*")] == ["waiting.request"]


def name_a_file_outside(backup):
    manifest = json.loads((backup / "backup.json").read_text())
    (backup / "backup.json").write_text(json.dumps(manifest | {"sha256": {"blobs/../../a.mp4": ""}}))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda backup: (backup / "catalog.sqlite").unlink(), "is missing"),
        (lambda backup: (backup / "catalog.sqlite").write_text(""), "catalog.sqlite has changed"),
        (lambda backup: (backup / "backup.json").unlink(), "not a whole backup"),
        (name_a_file_outside, "backup.json is damaged"),
    ],
)
def test_a_damaged_backup_restores_nothing(library, backup, fresh, damage, cause):
    back_up(library.settings, backup)
    damage(backup)

    with pytest.raises(ResightError, match=cause):
        restore(fresh, backup)
    assert not list(fresh.data.glob("*"))


def test_a_blob_that_changed_in_a_backup_costs_only_its_video(library, backup, fresh, caplog):
    back_up(library.settings, backup)
    (backup / "blobs" / analyses.analysis_of(library._stores.catalog, "a.mp4").keyframes[0].blob).write_text(
        "cow"
    )

    restore(fresh, backup)
    assert "a.mp4 is set aside" in caplog.text
    assert "lost data" not in caplog.text
    with Library(fresh) as restored:
        assert ("damaged" in restored.show("a.mp4").error, restored.show("b.mp4").status) == (
            True,
            STATUS_DONE,
        )
        with pytest.raises(ResightError, match=r"a\.mp4: .*ingest it again"):
            restored.holds.place("a.mp4")


def test_a_backup_of_a_cut_catalog_names_the_catalog(library, backup):
    library.close()
    catalog = library.settings.data / "catalog.sqlite"
    catalog.write_bytes(catalog.read_bytes()[:10_000])
    for attempt in (lambda: back_up(library.settings, backup), lambda: Library(library.settings)):
        with pytest.raises(ResightError, match=r"^catalog: .*restore a backup"):
            attempt()


def test_nothing_is_overwritten_or_left_out_in_silence(library, backup, fresh):
    settings = library.settings
    back_up(settings, backup)
    for operation, its_settings, folder, cause in [
        (back_up, settings, backup, "not empty"),
        (restore, settings, backup, "not empty"),
        (back_up, settings, settings.data / "inner", "inside the data folder"),
        (back_up, fresh, backup, "no catalog"),
        (
            back_up,
            settings.model_copy(update={"blobs": fresh.data.as_uri()}),
            backup,
            "puts the blobs outside",
        ),
    ]:
        with pytest.raises(ResightError, match=cause):
            operation(its_settings, folder)

    assert matched(library, "a.mp4") == ["b.mp4"]
    assert restore(fresh, backup).videos == 2
