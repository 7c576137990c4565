import cv2
import numpy as np
import pytest

from tests.scenes import (
    barred,
    black,
    branded,
    card,
    cut,
    filmed,
    inset,
    mirrored,
    murky,
    retimed,
    rotated,
    scene,
)
from tests.vision.copy_alignment.collection import Collection, analyse

ORIGINAL = scene(1)


@pytest.fixture(scope="module")
def stored():
    return Collection(original=analyse(ORIGINAL), other=analyse(scene(2)))


def spans(copy):
    return np.array(
        [(each.start_s, each.end_s, each.other_start_s, each.other_end_s) for each in copy.segments]
    )


def about(*rows):
    return pytest.approx(np.array(rows), abs=0.25)


@pytest.mark.parametrize(
    ("edit", "changes"),
    [
        (list, {"mirrored": False, "turn_degrees": 0, "cropped": False, "inset": False, "speed": 1}),
        (mirrored, {"mirrored": True, "turn_degrees": 0}),
        (lambda clip: [each[::-1] for each in clip], {"mirrored": True, "turn_degrees": 180}),
        (lambda clip: [np.rot90(each, -1) for each in clip], {"mirrored": False, "turn_degrees": 90}),
        (lambda clip: rotated(clip, 35), {"turn_degrees": 35}),
        (lambda clip: rotated(clip, zoom=1.8), {"cropped": True, "inset": False}),
        (lambda clip: [cv2.resize(each, (200, 150)) for each in clip], {"cropped": False}),
        (lambda clip: inset(clip, scene(3)), {"cropped": False, "inset": True}),
        (lambda clip: retimed(clip, 2), {"speed": pytest.approx(2, abs=0.06)}),
        (lambda clip: retimed(clip, 0.5), {"speed": pytest.approx(0.5, abs=0.02)}),
        (lambda clip: clip[::-1], {"backwards": True, "speed": 1}),
        (filmed, {"mirrored": False, "inset": True}),
        (murky, {"mirrored": False}),
        (
            lambda clip: barred(branded(mirrored(retimed(rotated(clip, zoom=1.2), 1.25)))),
            {"mirrored": True, "cropped": True, "inset": True, "speed": pytest.approx(1.25, abs=0.04)},
        ),
    ],
    ids=str.split("plain mirror flip quarter tilt crop squeeze inset fast slow backwards filmed murky many"),
)
def test_edited_copy_is_found_whole_and_its_changes_named(stored, edit, changes):
    video = analyse(edit(ORIGINAL))
    copies = stored.check(video)
    assert list(copies) == ["original"]
    copy = copies["original"]
    assert spans(copy) == about([0, video.summary.duration_s, 0, 5])
    assert min(copy.coverage, copy.other_coverage) > 0.9
    assert {name: getattr(copy.changes, name) for name in changes} == changes


def test_copy_reads_the_same_in_either_order_of_arrival(stored):
    edited = analyse(cut(scene(4), 0, 2) + rotated(cut(ORIGINAL, 1.1, 4.1), 20, 1.3))
    forwards = stored.check(edited)["original"]
    backwards = Collection(edited=edited).check(ORIGINAL)["edited"].reversed("original")
    for copy in forwards, backwards:
        assert spans(copy) == about([2, 5, 1.1, 4.1])
        assert copy.changes.turn_degrees == pytest.approx(20, abs=1)
        assert copy.changes.cropped
        assert (copy.coverage, copy.other_coverage) == pytest.approx((0.6, 0.6), abs=0.06)


def test_reordered_parts_are_a_segment_each(stored):
    copy = stored.check(cut(ORIGINAL, 3, 5) + cut(ORIGINAL, 0, 2.5))["original"]
    assert spans(copy) == about([0, 2, 3, 5], [2, 4.5, 0, 2.5])


def test_excerpt_of_a_second_and_a_half_is_found(stored):
    copy = stored.check(cut(scene(4), 0, 2.1) + cut(ORIGINAL, 1.75, 3.25) + cut(scene(5), 0, 2))["original"]
    assert spans(copy) == about([2.1, 3.6, 1.75, 3.25])


def test_long_copy_at_another_speed_is_one_segment():
    original = scene(6, 20)
    copy = Collection(original=analyse(original)).check(retimed(original, 1.1))["original"]
    assert spans(copy) == about([0, 20 / 1.1, 0, 20])


def test_footage_without_corners_is_found_by_its_hashes():
    original = analyse(murky(ORIGINAL))
    assert max(len(frame.features) for frame in original.frames) < 7
    copies = Collection(original=original, other=analyse(murky(scene(2)))).check(
        barred(mirrored(murky(ORIGINAL)))
    )
    assert list(copies) == ["original"]
    assert spans(copies["original"]) == about([0, 5, 0, 5])


def test_footage_without_corners_is_found_on_a_blurred_fill():
    clip = murky(cut(ORIGINAL, 0, 3))
    filled = [cv2.resize(cv2.blur(each, (61, 61)), (180, 320)) for each in clip]
    for picture, shown in zip(filled, clip, strict=True):
        picture[110:211] = cv2.resize(shown, (180, 101))
    assert Collection(original=analyse(clip)).check(filled)["original"].changes.inset


def test_still_picture_is_a_copy_however_long_it_is_shown():
    copy = Collection(still=analyse(card(7, 3))).check(mirrored(card(7, 6)))["still"]
    assert copy.other_coverage > 0.9


def test_slideshow_is_found_with_its_slides_shuffled_and_retimed():
    original = [picture for seed in (7, 8, 9, 10) for picture in card(seed, 2)]
    shuffled = [picture for seed in (9, 7, 10, 8) for picture in card(seed, 2.5)]
    copy = Collection(original=analyse(original)).check(shuffled)["original"]
    slides = {(each.start_s + 0.5) // 2.5: (each.other_start_s + 0.4) // 2 for each in copy.segments}
    assert len(slides) >= 3
    assert slides.items() <= {0: 2, 1: 0, 2: 3, 3: 1}.items()


def test_resized_photo_is_a_copy():
    stored = Collection(photo=analyse(ORIGINAL[:1]), other=analyse(scene(2)[:1]))
    copies = stored.check([cv2.resize(ORIGINAL[0], (240, 136), interpolation=cv2.INTER_AREA)])
    assert {video_id: copy.coverage for video_id, copy in copies.items()} == {
        "photo": pytest.approx(1, abs=0.01)
    }


def test_black_video_is_no_copy_even_of_itself():
    video = analyse(black(2))
    assert Collection(same=video).check(video) == {}
