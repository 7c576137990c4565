import json
from pathlib import Path

import pytest
from PIL import Image

from tests import sightings
from tests.scenes_in_words import CAT, COFFEE, ROCKET, clip, picture


@pytest.fixture
def fake_vision(monkeypatch):
    sightings.without_networks(monkeypatch)


@pytest.fixture
def videos(quick):
    clips = {
        "a.mp4": clip(CAT),
        "b.mp4": clip(CAT, mirrored=True),
        "c.mp4": clip(COFFEE),
        "d.mp4": clip(ROCKET),
    }
    for name, content in clips.items():
        Path(name).write_bytes(content)
    return list(clips)


def test_each_command_returns_once_the_verdicts_agree(quick, videos):
    def flagged():
        return [each["video_id"] for each in quick.json("verdicts") if each["action"] == "ACTION_REVIEW"]

    quick("ingest", *videos)
    [found] = quick.json("search", "--words", "a cup of coffee", "--top", 1000, "--sheet", "hits.png")
    assert (found["query"], found["hits"][0]["video_id"], len(found["hits"])) == (
        "a cup of coffee",
        "c.mp4",
        4,
    )
    assert Image.open("hits.png").width > 1000
    assert (
        "2 of 4 videos, or 50.0%" in quick("bank", "preview", "--words", "a cat", "--sheet", "cats.png").err
    )

    quick("bank", "create", "pets")
    assert quick.json("bank", "add", "pets", "--words", "a cat")[0]["entry"]["matches"] == 2
    assert "best at" in quick("verdicts", "a.mp4").out
    quick("decide", "a.mp4", "allow")
    assert flagged() == []
    Path("rocket.png").write_bytes(picture(ROCKET))
    quick("bank", "teach", "pets", "a cat", "rocket.png", "c.mp4", status=1)
    assert flagged() == ["d.mp4"]
    assert "0%, 0 blocked of 1 decided" in quick("bank", "examples", "pets", "a cat").err
    quick("bank", "forget", "pets", "a cat")
    assert flagged() == ["b.mp4"]


@pytest.mark.parametrize(
    "arguments",
    [
        "search",
        "search a.png --words cat",
        "bank add b",
        "bank add b a.png --words cat",
        "bank add b --classifier m",
    ],
)
def test_options_that_do_not_go_together_are_refused(quick, arguments):
    quick("bank", "create", "b")
    quick(*arguments.split(), status=2)


def test_a_set_of_policies_is_scored(quick, videos):
    truth = [
        {"shows": "pets"},
        {"shows": None, "resembles": "pets", "span": [0, 1]},
        {"shows": None, "caption": "A cup of coffee on a saucer."},
        {"shows": None, "caption": "A rocket stands on its launch pad."},
    ]
    Path("truth.json").write_text(json.dumps(dict(zip(videos, truth, strict=True))))
    assert "no policy named cats" in quick("evaluate", ".", "--words", "cats=a cat", status=1).err
    [figures] = quick.json("evaluate", ".", "--words", "pets=a cat")
    wanted = {"caption_rank_1": 1, "flag_recall": 1, "flag_precision": 0.5, "ordinary_flagged": 0}
    assert figures.items() >= wanted.items()
    assert figures["mean_ap"] in (0.5, 1)
