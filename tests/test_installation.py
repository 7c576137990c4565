"""Installs resight outside the checkout, beside the dependencies that are already here, and runs the demo."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from PIL import Image
from uv import find_uv_bin

ROOT = Path(__file__).parent.parent
SOURCE = ("resight", "consumers", "models", "pyproject.toml", "README.md", "LICENSE")
NO_DOWNLOADS = ("--no-index", "--no-build-isolation", "--no-cache")


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def as_wheel(source):
    run(find_uv_bin(), "build", *NO_DOWNLOADS, "--python", sys.executable, cwd=source)  # by way of an sdist
    return next(source.glob("dist/*.whl"))


def as_git_url(source):
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    run("git", *author, "commit", "-m", "Test", cwd=source)
    return f"git+{source.as_uri()}"


def install(package, folder):
    """Return the new environment's folder."""
    source, environment = folder / "source", folder / "environment"

    def unwanted(folder, names):
        return set(names) - set(SOURCE) if Path(folder) == ROOT else {"__pycache__"}

    shutil.copytree(ROOT, source, symlinks=True, ignore=unwanted)
    venv.create(environment, symlinks=True)
    # A folder that a .pth file adds has its own .pth files ignored, so the checkout stays out of reach.
    next(environment.glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )
    command = (find_uv_bin(), "pip", "install", "--no-deps", *NO_DOWNLOADS, "--python", environment)
    run(*command, package(source), cwd=folder)
    shutil.rmtree(source)
    return environment


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return install(as_wheel, tmp_path_factory.mktemp("wheel"))


def test_a_git_url_installs_the_same_files_as_a_wheel(environment, tmp_path):
    def files_in(installed):
        [package] = installed.glob("lib/*/site-packages/resight")
        files = (path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc")
        return {path.relative_to(package): path.read_bytes() for path in files}

    from_git = install(as_git_url, tmp_path)
    assert files_in(from_git) == files_in(environment)
    assert "ingest" in run(from_git / "bin" / "resight", "--help", cwd=tmp_path)


def test_the_demo_runs_when_installed(environment, tmp_path):
    resight = environment / "bin" / "resight"
    objects, copies, sightings, verdicts = re.split(r"\n\d\. .*\?\n", run(resight, "demo", cwd=tmp_path))[1:]
    assert "motorcycle" in objects
    assert set(re.findall(r"(\w+)\.mp4", copies)) == {"stranger", "repost"}
    assert re.findall(r"(\w+)\.mp4", sightings) == ["breakfast"]
    flagged = dict(re.findall(r"(\w+)\.mp4 +(block|review)", verdicts))
    assert flagged == {"breakfast": "review", "stranger": "block", "repost": "block"}

    rows = map(
        json.loads,
        run(resight, "matches", "--json", "--data", "resight-demo/data", cwd=tmp_path).splitlines(),
    )
    pairs = {
        "+".join(sorted(Path(name).stem for name in (row["video_id"], match["other_video_id"])))
        for row in rows
        for match in row["objects"]
    }
    assert pairs == {"nap+ride", "garage+launch", "garage+ride"}
    with Image.open(tmp_path / "resight-demo" / "matches.jpg") as sheet:
        assert sheet.height > sheet.width
