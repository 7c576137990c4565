import json

import numpy as np
import pytest
from PIL import Image

from tests import clips


@pytest.fixture
def face(ingested, tmp_path):
    """The cat's, which two of the videos show."""
    Image.fromarray(clips.photo("chelsea", (480, 320))[60:280, 120:380]).save(tmp_path / "face.jpg")
    return f"{tmp_path}/./face.jpg"


def test_each_picture_gets_its_sightings_and_a_bad_one_stops_no_other(ingested, face, tmp_path):
    Image.new("RGB", (64, 64)).save(blank := tmp_path / "blank.png")
    sheet = tmp_path / "hits.png"
    ended = ingested.run(
        "search", blank, "missing.png", face, "--top", "2", "--sheet", sheet, "--json", status=1
    )
    [found] = map(json.loads, ended.stdout.splitlines())
    assert found["query"] == face
    assert {(hit["video_id"], hit["confident"]) for hit in found["hits"]} == {
        ("videos/cat.mkv", True),
        ("videos/both.mp4", True),
    }
    assert found["hits"][0]["boxes"][0].keys() == {"time_s", "x", "y", "w", "h"}
    assert "blank.png: the picture is blank" in ended.stderr
    assert "missing.png: the picture is unreadable" in ended.stderr
    assert (np.asarray(Image.open(sheet)) == (0x3D, 0xDC, 0x84)).all(2).any()


def test_a_box_in_a_stored_video_is_an_example(ingested):
    ended = ingested.run(
        "search",
        "videos/cat.mkv",
        "--at",
        "0.5",
        "--box",
        "0.25, 0.2, 0.5, 0.7",
        "--video",
        "videos/both.mp4",
    )
    [row] = [line for line in ended.stdout.splitlines() if "videos/cat.mkv at 0.5 s" in line]
    assert "videos/both.mp4" in row
    assert row.split()[-1] == "yes"
    assert "Examined 2 of 2 chunks" in ended.stderr


@pytest.mark.parametrize("option", [("--box", "1,2,3"), ("--since", "3/4/2026")])
def test_a_mistyped_option_is_told_its_form(ingested, option):
    assert "write " in ingested.run("search", "any.png", *option, status=2).stderr
