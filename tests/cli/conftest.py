"""But for `quick`, these run the real command, with the real decoder and networks."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from resight.cli import app
from tests import clips


@dataclass
class Resight:
    """Runs `resight` in a folder, which also holds its data."""

    folder: Path

    def start(self, *arguments, python_options=(), **more):
        command = [sys.executable, *python_options, "-m", "resight", *arguments, "--data", "data"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | more
        return subprocess.Popen(command, cwd=self.folder, text=True, start_new_session=True, **pipes)

    def run(self, *arguments, status=0, **more):
        with self.start(*arguments, **more) as process:
            stdout, stderr = process.communicate()
        assert process.returncode == status, stderr
        assert "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def json(self, *arguments, status=0):
        lines = self.run(*arguments, "--json", status=status).stdout.splitlines()
        return {row["video_id"]: row for row in map(json.loads, lines)}


@pytest.fixture
def quick(settings, fake_vision, monkeypatch, capsys, tmp_path):
    """Runs a command in this process, on videos that are text files, and returns its two streams."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("resight.cli.terminal.set_up", lambda: None)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["resight", *map(str, arguments), "--data", str(settings.data)])
        ending, printed = app.run(), capsys.readouterr()
        assert ending == status, printed.err
        return printed

    run.json = lambda *arguments, **more: [
        json.loads(line) for line in run(*arguments, "--json", **more).out.splitlines()
    ]
    return run


@pytest.fixture
def resight(tmp_path):
    return Resight(tmp_path)


@pytest.fixture(scope="package")
def ingested(tmp_path_factory):
    """A folder of good and bad files, after one ingest. Tests must leave its data as it is."""
    resight = Resight(tmp_path_factory.mktemp("ingested"))
    videos = resight.folder / "videos"
    videos.mkdir()
    size = (480, 320)
    clips.write_video(videos / "both.mp4", clips.pan("coffee", 1, size) + clips.pan("chelsea", 1, size))
    clips.write_video(videos / "cat.mkv", clips.still("chelsea", 1, size))
    clips.write_video(videos / "[bold]x[\\b] \x1b[2J.mp4", clips.still("astronaut", 1, (320, 320)))
    whole = clips.write_video(
        resight.folder / "whole.mp4", clips.pan("rocket", 4), muxer={"movflags": "faststart"}
    )
    (videos / "truncated.mp4").write_bytes(whole.read_bytes()[: whole.stat().st_size * 4 // 5])
    (videos / "empty.mp4").touch()
    (videos / "playlist.mp4").write_text("ffconcat version 1.0\nfile both.mp4\n")
    (videos / "notes.txt").write_text("not a video")
    clips.write_sound(videos / "sound.mp4")
    resight.outcomes = resight.json("ingest", "videos", status=1)
    return resight
