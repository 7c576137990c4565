import os
import pty
import shutil
from contextlib import suppress

import av
import numpy as np
import pytest

MARKUP = "videos/[bold]x[\\b] \x1b[2J.mp4"


def test_every_file_gets_its_status_and_every_fault_its_cause(ingested):
    expected = {
        "videos/both.mp4": "DONE",
        "videos/cat.mkv": "DONE",
        MARKUP: "DONE",
        "videos/truncated.mp4": "PARTIAL",
        "videos/empty.mp4": "FAILED",
        "videos/playlist.mp4": "FAILED",
        "videos/sound.mp4": "FAILED",
    }
    for rows in (ingested.outcomes, ingested.json("show")):
        assert {name: row["status"].removeprefix("STATUS_") for name, row in rows.items()} == expected
        assert all(bool(row["error"]) == (expected[name] != "DONE") for name, row in rows.items())
        assert "empty" in rows["videos/empty.mp4"]["error"]


def test_show_gives_the_fields_that_scripts_depend_on(ingested):
    [video] = ingested.json("show", "videos/both.mp4").values()
    assert (video["duration_s"], video["width"], video["height"]) == (pytest.approx(2), 480, 320)
    assert [shot["start_s"] for shot in video["shots"]] == pytest.approx([0, 1], abs=0.1)
    major = next(found for found in video["objects"] if found["major"])
    assert major.keys() >= {"object_id", "label", "tracklets"}
    assert major["tracklets"][0]["boxes"][0].keys() == {"time_s", "x", "y", "w", "h"}


def test_only_the_videos_of_one_cat_match(ingested):
    found = ingested.json("matches")
    assert found["videos/empty.mp4"]["status"] == "STATUS_FAILED"
    others = {name: {each["other_video_id"] for each in row["objects"]} for name, row in found.items()}
    assert {name: each for name, each in others.items() if each} == {
        "videos/both.mp4": {"videos/cat.mkv"},
        "videos/cat.mkv": {"videos/both.mp4"},
    }
    assert found["videos/cat.mkv"]["objects"][0].keys() >= {
        "object_id",
        "other_object_id",
        "score",
        "confident",
    }


def test_top_lists_candidates_that_are_not_confident(ingested):
    candidates = ingested.json("matches", MARKUP, "--top", "2")[MARKUP]["objects"]
    assert len(candidates) >= 2
    assert not any(each["confident"] for each in candidates)


@pytest.mark.parametrize("arguments", [["show"], ["show", MARKUP], ["matches"], ["ingest", MARKUP]])
def test_names_stay_text_in_tables(ingested, arguments):
    table = ingested.run(*arguments).stdout
    assert "videos/[bold]x[\\b] \\x1b[2J.mp4" in table
    assert "\x1b" not in table


def test_a_terminal_gets_a_progress_bar_and_json_stays_on_standard_output(ingested, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    result = ingested.start("ingest", "videos/cat.mkv", "--json", stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as file:
        while part := file.read(4096):
            shown += part
    assert b"Ingesting" in shown
    assert result.communicate()[0].startswith('{"video_id": "videos/cat.mkv"')


@pytest.mark.parametrize("arguments", [["show"], ["matches"], ["ingest", "videos/cat.mkv"]])
def test_lookups_and_files_already_in_load_nothing_heavy(ingested, arguments):
    report = ingested.run(*arguments, python_options=["-X", "importtime"]).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "sqlalchemy" in imported
    assert not imported & {"torch", "openvino", "numpy", "cv2", "av", "qdrant_client", "alembic"}


def test_an_unknown_id_is_named_and_stops_no_other(ingested):
    result = ingested.run("show", "absent", "videos/cat.mkv", "--json", status=1)
    assert "videos/cat.mkv" in result.stdout
    assert "no video has the id absent" in result.stderr


def test_a_folder_without_videos_is_an_error(resight):
    (resight.folder / "nothing").mkdir()
    assert "no video files" in resight.run("ingest", "nothing", status=1).stderr


def test_a_data_folder_that_is_a_file_is_named(resight):
    (resight.folder / "data").touch()
    assert "data" in resight.run("show", status=1).stderr


def test_delete_retracts_the_videos_matches(ingested, resight):
    shutil.copytree(ingested.folder / "data", resight.folder / "data", symlinks=True)
    assert resight.json("delete", "videos/cat.mkv")["videos/cat.mkv"]["status"] == "STATUS_DELETED"
    found = resight.json("matches", "--top", "10")
    assert found["videos/both.mp4"]["objects"]
    assert "cat.mkv" not in str(found)


def test_render_draws_on_every_frame_and_keeps_their_times(ingested, tmp_path):
    ingested.run("render", "videos/cat.mkv", "--output", tmp_path / "drawn.mp4")
    with av.open(ingested.folder / "videos/cat.mkv") as before, av.open(tmp_path / "drawn.mp4") as after:
        for plain, drawn in zip(before.decode(video=0), after.decode(video=0), strict=True):
            change = np.abs(drawn.to_ndarray(format="rgb24").astype(int) - plain.to_ndarray(format="rgb24"))
            assert drawn.time == pytest.approx(plain.time, abs=1e-3)
            assert 0.005 < (change.max(axis=2) > 60).mean() < 0.25


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["videos/cat.mkv", "-o", "videos/both.mp4"], "not overwritten"),
        (["videos/cat.mkv", "-o", "absent/drawn.mp4"], "cannot write"),
        (["videos/empty.mp4"], "no results"),
    ],
)
def test_render_refuses_with_the_cause(ingested, arguments, cause):
    assert cause in ingested.run("render", *arguments, status=1).stderr
