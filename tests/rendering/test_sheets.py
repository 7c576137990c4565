"""Each sheet shows two red videos, of which one is then damaged."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from resight.consumers.matcher import MatcherStage
from resight.rendering import sheets
from resight.storage.files import Fingerprint
from resight.storage.packs import KeyframeWriter
from resight.v1.analysis_pb2 import Box
from resight.v1.match_pb2 import CopyGroup, Matches, Segment
from resight.v1.search_pb2 import Sighting, Sightings
from resight.v1.upload_pb2 import Upload
from resight.video.results import Keyframe
from resight.videos import revisions
from tests.damage import harm
from tests.fakes import features_of


@pytest.fixture
def videos(settings, stores):
    Image.new("RGB", sheets.TILE, "red").save(jpeg := BytesIO(), "JPEG")
    stored = []
    for video_id in ("whole.mp4", "harmed.mp4"):
        features = features_of(Upload(video_id=video_id, revision=1), ["cat"])
        writer = KeyframeWriter(stores.blobs, features.upload)
        writer.add(Keyframe(time_s=0, shot=0, jpeg=jpeg.getvalue()))
        features.keyframes.extend(writer.finish())
        revisions.accept(stores.catalog, features.upload, Fingerprint("", video_id))
        MatcherStage(settings, stores)(features)
        stored.append(features)
    return stored


def of_matches(videos, output, stores):
    ours, theirs = (video.objects[0].object_id for video in videos)
    matches = Matches(video_id="whole.mp4")
    matches.objects.add(object_id=ours, other_video_id="harmed.mp4", other_object_id=theirs)
    sheets.write_contact_sheet([matches], output, stores)


def of_copies(videos, output, stores):
    group = CopyGroup()
    copy = group.videos.add(video_id="whole.mp4").copy
    copy.other_video_id = "harmed.mp4"
    copy.segments.append(Segment(end_s=1, other_end_s=1))
    sheets.write_copies_sheet([group], output, stores)


def of_sightings(videos, output, stores):
    hits = [Sighting(video_id=video.upload.video_id, boxes=[Box(w=0.1, h=0.1)]) for video in videos]
    sheets.write_sightings_sheet([(np.zeros((8, 8, 3), np.uint8), Sightings(hits=hits))], output, stores)


def garbled(path):
    """Leave the marks at a JPEG's ends, so that only decoding it shows the damage."""
    content = path.read_bytes()
    path.write_bytes(content[:2] + bytes(len(content) - 4) + content[-2:])


def red_tiles(sheet):
    pixels = np.asarray(Image.open(sheet))
    return round(((pixels[..., 0] > 200) & (pixels[..., 1] < 50)).sum() / np.prod(sheets.TILE))


@pytest.mark.parametrize("damage", [harm.missing, harm.cut, garbled])
@pytest.mark.parametrize("draw", [of_matches, of_copies, of_sightings])
def test_a_damaged_keyframe_costs_its_own_tile_and_is_named(
    videos, settings, stores, tmp_path, caplog, draw, damage
):
    draw(videos, tmp_path / "before.png", stores)
    damage(settings.data / "blobs" / videos[1].keyframes[0].blob)
    draw(videos, tmp_path / "after.png", stores)

    assert [red_tiles(tmp_path / name) for name in ("before.png", "after.png")] == [2, 1]
    assert "harmed.mp4 is damaged" in caplog.text
    assert "whole.mp4" not in caplog.text
