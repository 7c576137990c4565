"""Pictures and videos that a bank knows only by their hashes, with the real decoder."""

import hashlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data

from resight.moderation.hash_lists.hashes import VPDQ_FRAME
from resight.moderation.signals.hash_evidence import HIT, evidence_of
from resight.storage.catalog.schema import outlines
from resight.v1.analysis_pb2 import Media
from resight.v1.hash_list_pb2 import HASH_TYPE_VPDQ, StoredHash
from resight.v1.stored_pb2 import Outline
from resight.video.frame_hashes import FRAME_HASH, hash_views
from tests import reuploads
from tests.moderation.signals.test_footage import either_order, encoded, in_order
from tests.moderation.signals.test_frame_hashes import png
from tests.scenes import barred, cut, mirrored, painting, scene
from tests.video.test_frame_hashes import REFERENCE_HASHES, grey


@pytest.fixture
def vision(monkeypatch):
    reuploads.without_networks(monkeypatch)


def load(team, text):
    Path("list").write_text(text, "utf-8")
    team.library.import_hashes(team.bank("block"), "list")


@either_order
def test_the_references_hash_of_a_picture_finds_it_turned_and_within_bars(team, bank_first):
    cat = skimage.data.chelsea()
    bars = cv2.copyMakeBorder(cat[:, ::-1], 75, 75, 0, 0, cv2.BORDER_CONSTANT)
    in_order(
        bank_first,
        lambda: load(team, REFERENCE_HASHES["chelsea"]),
        lambda: team.upload(turned=png(np.rot90(cat)), bars=png(bars), other=png(cat[:200, :200])),
    )

    assert team.actions() == {"turned": "block", "bars": "block", "other": "allow"}
    box = team.verdicts.get("bars").evidence[0].boxes[0]
    assert (box.y, box.h) == pytest.approx((1 / 6, 2 / 3), abs=0.01)


def test_a_hash_of_next_to_nothing_matches_nothing(team):
    faint = painting(1, (320, 180)) // 20 + 100
    [view] = hash_views(grey(faint))
    load(team, view["hash"].tobytes().hex())

    team.upload(faint=png(faint))

    assert team.actions() == {"faint": "allow"}


def test_the_export_of_a_banks_own_entries_finds_their_copies_elsewhere(team):
    film, poster = scene(1, 4), skimage.data.chelsea()
    for content in encoded(film), png(poster):
        team.add(team.bank("review", f"own {len(content)}"), content, external_id=str(len(content)))
    exported = "".join(
        line for bank in team.banks.listed() for line in team.banks.hash_lists.export(bank.name)
    )
    assert [exported.count(f'"{name}"') for name in ("pdq", "vpdq", "video_md5", "video_sha256")] == [1] * 4
    for bank in team.banks.listed():
        team.banks.remove(bank.name)
    load(team, exported.replace("\ufeff", ""))

    team.upload(
        part=encoded(barred(mirrored(cut(film, 0.75, 4)))), poster=png(poster), other=encoded(scene(2, 1))
    )

    assert team.actions() == {"part": "block", "poster": "block", "other": "allow"}
    [[segment]] = (each.segments for each in team.verdicts.get("part").evidence)
    assert (segment.other_start_s, segment.other_end_s) == (1, 3)
    assert (segment.start_s, segment.end_s) == pytest.approx((0.25, 2.25), abs=0.35)


@pytest.mark.parametrize(
    ("count", "card", "matched", "action"),
    [
        (20, range(17, 20), range(17, 20), None),
        (20, range(17, 20), range(8, 11), "block"),
        (20, range(17, 20), [8], "review"),
        (20, range(8, 12), range(8, 12), "review"),
        (20, [0], range(17, 20), "review"),
        (20, [0], range(10, 20), "block"),
        (20, range(20), range(20), "block"),
        (6, range(2, 6), range(2, 6), "review"),
        (6, range(2, 6), range(2), "block"),
    ],
)
def test_a_stretch_of_a_listed_video_blocks_and_a_card_in_it_does_not(count, card, matched, action):
    frames = np.zeros(count, VPDQ_FRAME)
    frames["hash"], frames["time_s"] = np.random.default_rng(0).integers(0, 256, (count, 32)), range(count)
    frames["hash"][card] = frames["hash"][card[-1]]
    shown = np.zeros(1, FRAME_HASH)
    hits = np.array([(0, frame, 4) for frame in matched], HIT)

    listed = StoredHash(type=HASH_TYPE_VPDQ, value=frames.tobytes())
    found = evidence_of("id", listed, hits, shown, Media())

    assert (found and ("review" if found.inconclusive else "block")) == action
    hits["distance"] = 24  # as near as another subject before the same backdrop
    assert action is None or evidence_of("id", listed, hits, shown, Media()).inconclusive


def test_a_video_that_was_stored_without_hashes_is_given_them(team):
    cat, dot = png(skimage.data.chelsea()), png(np.eye(32, dtype=np.uint8)[..., None] * 255)
    team.upload(cat=cat, dot=dot)
    with team.library._stores.catalog.writing() as connection:
        for row in connection.execute(outlines.select()).all():
            outline = Outline.FromString(row.shots)
            for field in "md5", "frame_hashes", "renditions":
                outline.media.ClearField(field)
            this = outlines.update().filter_by(video_id=row.video_id)
            connection.execute(this.values(shots=outline.SerializeToString()))

    load(team, f"{REFERENCE_HASHES['chelsea']}\n{hashlib.md5(dot, usedforsecurity=False).hexdigest()}")

    assert team.actions() == {"cat": "block", "dot": "block"}
