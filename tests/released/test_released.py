"""A data folder that resight 0.1 wrote opens whole, and its banks and matches act with no step by hand.

The archive holds the folder, the demo's clips that filled it, and that release's answers about it. It has a
banked video and picture, two decisions, a dismissal, a token, and a hold on a video that was then deleted.
"""

import json
import shutil
import tarfile
from pathlib import Path

import av
import pytest
from google.protobuf.json_format import MessageToDict

from resight import Library
from resight.admin.doctor import examine
from resight.v1.moderation_pb2 import ACTION_BLOCK, ACTION_REVIEW
from tests import clips


@pytest.fixture
def released(settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with tarfile.open(Path(__file__).with_name("0.1.tar.gz")) as archive:
        archive.extractall(filter="data")
    with Library(settings) as library:
        yield library


def reupload(name, mirrored=False):
    """One of the clips, less its first frames."""
    with av.open(f"clips/{name}.mp4") as clip:
        pictures = [frame.to_ndarray(format="rgb24") for frame in clip.decode(video=0)][3:]
        rate = clip.streams.video[0].average_rate
    return clips.write_video(
        Path(f"{name}.mp4"), (each[:, ::-1] if mirrored else each for each in pictures), rate
    )


def action_on(library, path):
    [outcome] = library.ingest(path)
    return library.verdicts.get(outcome.video_id).action


def test_all_that_the_release_stored_is_there_and_acts(released):
    answers = {
        "show": (map(released.show, released.video_ids()), "video_id", "status", "shots"),
        "verdicts": (released.verdicts.every(), "video_id", "action"),
        "bank list rights": (released.banks.every_entry("rights"), "entry_id", "reason", "matches"),
        "bank list products": (released.banks.every_entry("products"), "entry_id", "external_id", "matches"),
        "hold": (released.holds.every(), "video_id", "note"),
        "token list": (released.tokens.all(), "name", "rights"),
        "audit": (released.audit.records(), "sequence", "actor", "subject"),
    }
    for command, (messages, *fields) in answers.items():
        now = [MessageToDict(each, True, preserving_proto_field_name=True) for each in messages]
        for then in map(json.loads, Path(f"answers/{command}.jsonl").read_text().splitlines()):
            assert [then[field] for field in fields] in [[each[field] for field in fields] for each in now]
    assert all(finding.ok for finding in examine(released.settings, {}))

    assert action_on(released, reupload("stranger", mirrored=True)) == ACTION_BLOCK
    assert action_on(released, reupload("breakfast")) == ACTION_REVIEW
    released.ingest(again := reupload("garage"))
    found = released.matches(str(again), withheld_too=True)
    assert "clips/garage.mp4" in {copy.other_video_id for copy in found.copies}
    assert "clips/ride.mp4" in {match.other_video_id for match in found.objects}
    assert all(finding.ok for finding in examine(released.settings, {}))


def test_its_videos_are_given_related_ones_from_what_it_stored(released):
    found = released.related("clips/garage.mp4").related
    assert (found[0].video_id, found[0].identical_object) == ("clips/ride.mp4", True)
    assert "clips/nap.mp4" in [video.video_id for video in found if not video.identical_object]


def test_its_banks_act_though_its_index_was_lost_before_the_upgrade(released):
    shutil.rmtree("data/index")
    assert action_on(released, reupload("stranger", mirrored=True)) == ACTION_BLOCK
