"""Slips of the hand change nothing, and are named."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "command",
    [
        *("show", "matches", "duplicates", "verdicts", "audit", "hold", "export", "reindex", "compact"),
        *("delete a", "decide a block", "expire --days 1", "backup saved", "search a.jpg", "faces purge"),
        *("bank list", "bank add leaks a.mp4", "token list", "token revoke ann", "dead-letters list"),
    ],
)
def test_a_mistyped_data_folder_is_named_and_not_made(quick, settings, command):
    assert f"no library in {settings.data}" in quick(*command.split(), status=1).err
    assert not settings.data.exists()


def test_doctor_finds_fault_with_a_mistyped_data_folder(quick, settings):
    assert "FAULT  data folder: there is no library" in quick("doctor", status=1).out
    assert not settings.data.exists()


def test_a_folder_of_other_files_is_no_library(quick, settings):
    settings.data.mkdir()
    assert "no library" in quick("verdicts", status=1).err
    assert "no library" in quick("doctor").out
    assert not any(settings.data.iterdir())


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_bytes(b"")], ids=["missing", "empty"])
def test_a_lost_catalog_is_not_made_again(quick, settings, lose):
    Path("a.mp4").write_text("cat")
    quick("ingest", "a.mp4")
    lose(settings.data / "catalog.sqlite")
    for command in (["ingest", "a.mp4"], ["verdicts"]):
        assert "restore a backup" in quick(*command, status=1).err


def test_ingest_into_a_log_reports_each_video_before_the_last_is_through(quick, fake_vision, capsys):
    for name in "ab":
        Path(f"{name}.mp4").write_text(name)
    logged = {}
    fake_vision.while_tracking = lambda shots: logged.update({shots.upload.video_id: capsys.readouterr().err})
    quick("ingest", "a.mp4", "b.mp4", "--set", "inference.cores=1", "--set", "pipeline.videos_per_core=1")
    assert "a.mp4: done (1 of 2)" in logged["b.mp4"]


def test_an_id_that_no_store_could_hold_is_refused(quick):
    Path("a.mp4").write_text("cat")
    assert "1024 bytes" in quick("ingest", "a.mp4", "--id-prefix", "x" * 3000, status=1).err
    for typed in ("a\0b", "\ud800"):
        assert "no video has the id" in quick("show", typed, status=1).err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="only Linux has /dev/full")
def test_a_full_disk_under_the_output_is_named(resight):
    with Path("/dev/full").open("w") as full:
        told = resight.run("token", "create", "ann", stdout=full, status=1).stderr
    assert "could not write the output" in told
