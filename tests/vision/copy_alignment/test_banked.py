"""What an upload shows of a banked video, whichever of the two came first."""

import cv2
import pytest

from tests.scenes import (
    barred,
    branded,
    card,
    cut,
    editor,
    end_card,
    inset,
    mirrored,
    negative,
    painting,
    retimed,
    rotated,
    scene,
    slide,
)
from tests.vision.copy_alignment.collection import Bank, analyse, look_back

BANKED, CLEAN = scene(1, 4), scene(2, 2)


@pytest.fixture(scope="module")
def entry():
    return analyse(BANKED)


def found(entry, clip):
    """The copy that the upload's check finds, if any. Looking back from the entry must be as sure."""
    upload = analyse(clip)
    copies = Bank(entry=entry).check(upload).get("entry"), look_back(entry, upload=upload).get("upload")
    assert len({copy and copy.inconclusive for copy in copies}) == 1
    return copies[0]


def verdict(entry, clip):
    copy = found(entry, clip)
    return "allow" if copy is None else "review" if copy.inconclusive else "block"


def amid(clip):
    return CLEAN[:12] + clip + CLEAN[12:]


@pytest.mark.parametrize(
    ("edit", "changes"),
    [
        (lambda clip: barred(clip[::-1]), {"backwards": True, "negative": False}),
        (lambda clip: negative(mirrored(rotated(clip, zoom=1.3))), {"negative": True, "mirrored": True}),
        (lambda clip: branded(retimed(cut(clip, 1, 2), 0.25)), {"speed": pytest.approx(0.25, abs=0.04)}),
        (lambda clip: retimed(clip, 3), {"speed": pytest.approx(3, abs=0.2)}),
        (lambda clip: branded(rotated(clip[20:21], zoom=1.3)) * 24, {"frozen": True, "cropped": True}),
    ],
    ids=["backwards", "negative", "quarter speed", "triple speed", "still"],
)
def test_edit_is_found_and_named(entry, edit, changes):
    copy = found(entry, edit(BANKED))
    assert copy.coverage > 0.7
    assert {name: getattr(copy.changes, name) for name in changes} == changes


@pytest.mark.parametrize(
    "clip",
    [
        CLEAN[:13] + branded(rotated(BANKED[20:21], zoom=1.2)) + CLEAN[13:],
        amid(rotated(BANKED[20:24], zoom=1.3)),
        amid(inset(BANKED[20:26], CLEAN[12:])),
        branded(BANKED[20:21]),
    ],
    ids=["one frame", "a third of a second", "inset for half a second", "photo"],
)
def test_a_moment_calls_for_review(entry, clip):
    copy = found(entry, clip)
    assert copy.inconclusive
    assert 1.5 <= copy.segments[0].other_start_s <= 2.2


def test_opening_shot_is_evidence():
    assert verdict(analyse(scene(3, 6) + CLEAN + BANKED), scene(3, 6) + scene(4, 3)) == "block"


def test_brief_shared_opening_calls_for_review():
    assert verdict(analyse(CLEAN + BANKED), CLEAN + scene(4, 3)) == "review"


def test_end_card_flags_no_other_reel():
    reel = analyse(BANKED + end_card(1))
    assert verdict(reel, CLEAN + end_card(1)) == verdict(reel, amid(end_card(2))) == "allow"
    assert verdict(reel, cut(BANKED, 0.5, 4) + end_card(2)) == "block"


def test_card_that_is_banked_alone_matches():
    assert verdict(analyse(end_card(1)), CLEAN + end_card(1)) == "block"


def test_part_of_a_motionless_video_is_found():
    assert verdict(analyse(card(7, 6)), amid(card(7, 2))) == "block"


def test_still_under_large_or_moving_things_calls_for_review():
    clip = branded(card(7, 2))
    for at, picture in enumerate(clip):
        picture[60:130, 8 * at : 8 * at + 80] = painting(8, (80, 70))
        cv2.putText(picture, "LOOK AT THIS", (90, 40), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255), 3)
    assert verdict(analyse(card(7, 2)), clip) == "review"


@pytest.mark.parametrize("record", [editor, slide])
def test_another_text_in_one_template_is_not_blocked(record):
    banked = analyse(record(1))
    assert verdict(banked, record(2)) != "block"
    assert verdict(banked, record(1)[5:]) == "block"


def test_template_without_the_banked_text_is_not_blocked():
    bare = editor(1)[0].copy()
    bare[60:130, 140:400] = 50
    assert verdict(analyse(editor(1)[:1] * 18), [bare] * 18) == "review"


def test_shared_caption_or_backdrop_is_no_evidence():
    assert verdict(analyse(branded(BANKED)), branded(CLEAN[:1]) * 12) == "allow"
    assert verdict(analyse(branded(card(7, 1.5) + card(8, 1.5))), branded(card(9, 1))) == "allow"
    first, second = (scene(seed, 3, backdrop=30, pan=0) for seed in (1, 2))
    assert verdict(analyse(first), second) == verdict(analyse(first), second[:1]) == "allow"
