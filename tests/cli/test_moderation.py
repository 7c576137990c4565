import os
import pty
from pathlib import Path

import pytest

from resight.moderation.texts import Label
from tests import sightings


def actions(quick, *arguments):
    return {
        row["video_id"]: row["action"].removeprefix("ACTION_") for row in quick.json("verdicts", *arguments)
    }


def test_an_object_is_banked_decided_held_and_withdrawn(quick):
    for name, text in {"a.mp4": "vase", "b.mp4": "vase", "c.mp4": "lamp"}.items():
        Path(name).write_text(text)
    quick("ingest", "a.mp4", "b.mp4", "c.mp4")
    [vase] = quick.json("show", "a.mp4")[0]["objects"]
    adding = (
        "bank",
        "add",
        "stolen",
        "./a.mp4",
        "--object",
        vase["object_id"],
        "--id",
        "K1",
        "--reason",
        "\x1b[2J",
    )
    assert "no bank has the name stolen" in quick(*adding, status=1).err
    quick("bank", "create", "stolen", "--action", "block", "--trial")
    assert quick.json(*adding)[0]["entry"]["matches"] == 2
    assert "block but for a trial" in quick("verdicts").out

    quick("bank", "set", "stolen", "--no-trial", "--action", "review")
    assert actions(quick, "--queue") == {"a.mp4": "REVIEW", "b.mp4": "REVIEW"}
    assert r"\x1b[2J" in quick("verdicts", "b.mp4").out
    for top in (), ("--top", 1):
        assert "b.mp4" not in quick("matches", "a.mp4", *top).out
        [match] = quick.json("matches", "a.mp4", "--all", *top)[0]["objects"]
        assert (match["other_video_id"], match["confident"]) == ("b.mp4", True)
    assert "is not held" in quick("bank", "disable", "stolen", "K1", "--if-held", status=1).err
    [decided] = quick.json("decide", "b.mp4", "allow", "--note", "Licensed")
    assert f"--version {decided['version']}" in quick("decide", "b.mp4", "block", status=1).err
    quick("decide", "b.mp4", "block", "--version", decided["version"])
    assert actions(quick, "--action", "block") == {"b.mp4": "BLOCK"}

    quick("hold", "b.mp4", "nobody", "--note", "For the court", status=1)
    quick("delete", "b.mp4")
    assert "For the court" in quick("hold").out
    assert [row["act"] for row in quick.json("history", "b.mp4")][-1] == "video.delete"
    quick("hold", "b.mp4", "--release")
    assert quick.json("hold") == []

    quick("bank", "disable", "stolen", "K1")
    assert actions(quick, "a.mp4") == {"a.mp4": "ALLOW"}
    quick("bank", "enable", "stolen")
    assert quick.json("bank", "confirm", "stolen", "a.mp4")[0]["confirmed"]
    assert actions(quick) == {"a.mp4": "REVIEW", "c.mp4": "ALLOW"}
    assert "no entry" in quick("bank", "remove", "stolen", "K2", status=1).err
    assert "add --yes" in quick("bank", "remove", "stolen", status=1).err
    assert len(quick.json("bank", "list", "stolen", "--find", "k1")) == 1
    quick("bank", "remove", "stolen", "--yes")
    assert (quick.json("bank", "list"), actions(quick, "--action", "review")) == ([], {})
    quick("bank", "resume")


@pytest.mark.parametrize(("answer", "status", "banks_left"), [("n", 1, 1), ("y", 0, 0)])
def test_a_terminal_is_asked_before_a_bank_is_erased(quick, monkeypatch, answer, status, banks_left):
    quick("bank", "create", "stolen")
    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard, "w") as typing, os.fdopen(terminal) as typed:
        print(answer, file=typing, flush=True)
        monkeypatch.setattr("sys.stdin", typed)
        assert "Erase the whole bank stolen" in quick("bank", "remove", "stolen", status=status).err
    assert len(quick.json("bank", "list")) == banks_left


class TestWithFrames:
    @pytest.fixture
    def fake_vision(self, monkeypatch):
        sightings.without_networks(monkeypatch)

    def test_a_bad_file_in_a_folder_stops_no_other(self, quick):
        Path("list").mkdir()
        files = {
            "v.mp4": sightings.video(True),
            "list/a.jpg": b"junk",
            "list/b.mp4": b"",
            "list/notes.txt": b"",
        }
        files |= {"list/clip.MOV": sightings.video(True), "list/face.png": sightings.png()}
        for name, content in files.items():
            Path(name).write_bytes(content)
        quick("ingest", "v.mp4")
        quick("bank", "create", "b", "--action", "block")
        rows = quick.json("bank", "add", "b", "list", "absent.png", status=1)
        refused = [row["source"] for row in rows if row["error"]]
        assert (len(rows), refused) == (5, ["list/a.jpg", "list/b.mp4", "absent.png"])
        assert actions(quick) == {"v.mp4": "BLOCK"}

        quick("bank", "add", "b", "v.mp4", "--at", "1.5", "--box", ",".join(map(str, sightings.BOX)))
        quick("bank", "remove", "b", "list/clip.MOV")
        listed = {row["name"]: row["matches"] for row in quick.json("bank", "list", "b")}
        assert listed == {"face.png": 1, "v.mp4 at 1.5 s": 1}


def test_a_change_to_a_large_bank_is_told_as_a_count(quick):
    Path("list.txt").write_text("\n".join(f"{number:032x}" for number in range(1, 121)))
    quick("bank", "create", "shared")
    quick("bank", "import", "shared", "list.txt")
    told = quick("bank", "disable", "shared")
    assert (told.out, told.err.strip()) == ("", "Entries changed in shared: 120 of 120.")
    assert len(quick.json("bank", "enable", "shared")) == 120


def test_a_change_to_a_whole_bank_waits_for_its_own_jobs_and_for_no_others(quick, library, write):
    library.ingest(write("a.mp4", "vase"))
    [vase] = library.show("a.mp4").objects
    for name in ("ours", "theirs"):
        library.banks.add.object(library.banks.create(name).name, "a.mp4", vase.object_id, Label())

    for command, action in [
        (("set", "ours", "--action", "block"), "BLOCK"),
        (("disable", "ours"), "ALLOW"),
        (("enable", "ours"), "BLOCK"),
        (("remove", "ours", "--yes"), "ALLOW"),
    ]:
        quick("bank", *command)
        assert (actions(quick), library.banks.unsettled()) == ({"a.mp4": action}, 1)
    quick("bank", "resume")
    assert (actions(quick), library.banks.unsettled()) == ({"a.mp4": "REVIEW"}, 0)
