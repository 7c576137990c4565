from dataclasses import replace

import pytest

from resight.video.results import Shot
from tests.scenes import barred, branded, card, cut, inset, mirrored, scene
from tests.vision.copy_alignment.collection import Collection, analyse, strung_together


def test_excerpt_in_twenty_minutes_is_found_in_either_order_and_little_else_is_read():
    clip = scene(1, 7)
    original, filler = analyse(clip), analyse(scene(2, 8))
    holder = analyse(scene(3, 2.25) + cut(clip, 1.4, 5.4) + scene(4, 1.75))
    compilation = strung_together([filler] * 100 + [holder] + [filler] * 49)

    stored = Collection(compilation=compilation)
    for copy in (
        Collection(original=original).check(compilation)["original"],
        stored.check(original)["compilation"].reversed("original"),
    ):
        (segment,) = copy.segments
        found = segment.start_s, segment.end_s, segment.other_start_s, segment.other_end_s
        assert found == pytest.approx((802.25, 806.25, 1.4, 5.4), abs=0.25)
    assert stored.work["pieces"] < len(compilation.pieces) / 10
    assert stored.work["frames"] < len(compilation.frames) / 4


def test_thousandth_reupload_finds_the_earliest_and_costs_no_more_than_the_thirtieth():
    clip = scene(1, 2)
    first, reupload, upload = analyse(mirrored(clip)), analyse(branded(clip)), analyse(branded(clip)[2:])
    work = []
    for count in 30, 1000:
        stored = Collection(first=first, other=analyse(scene(2, 2)))
        stored.add([f"copy {number}" for number in range(count)], reupload, earliest_id="first")
        copies = stored.check(upload)
        assert "first" in copies
        assert 1 < len(copies) < 10
        work.append(stored.work)
    assert work[1] <= work[0]


def test_unrelated_video_is_turned_down_without_reading_its_strip():
    stored = Collection(other=analyse(scene(2)))
    assert stored.check(scene(1)) == {}
    assert stored.work["queries"] <= 5
    assert stored.work["pieces"] == 0


def test_brief_upload_among_look_alikes_finds_its_original_and_gives_up_on_the_rest():
    takes = {str(seed): scene(seed, 2, backdrop=30, pan=0, actors=1) for seed in range(1, 10)}
    stored = Collection(**{name: analyse(take) for name, take in takes.items()})
    assert list(stored.check(takes["9"][2:])) == ["9"]
    assert stored.work["pieces"] <= 7


def test_video_that_is_gone_is_passed_over():
    video = analyse(scene(1, 2))
    stored = Collection(gone=video)
    stored.open = lambda _: None
    assert stored.check(video) == {}


def test_clip_that_fills_the_index_is_found_though_its_words_weigh_nothing():
    clip, stored = scene(1, 2), Collection()
    stored.add(["first", *(f"copy {number}" for number in range(1000))], analyse(clip), earliest_id="first")
    stored.add([f"other {number}" for number in range(30)], analyse(scene(3, 2)))
    upload = analyse(inset(clip, scene(2, 2)))
    assert stored.check(upload) == {}
    assert "first" in stored.check(upload, viral_ids=["first"])


def test_frame_that_is_held_for_ten_minutes_is_looked_up_once_and_covered_whole():
    held = analyse(card(1, 8))
    summary = replace(held.summary, duration_s=600, shots=(Shot(0, 600),), renditions=())
    long = replace(held, summary=summary, pieces=held.pieces * 75)
    stored = Collection(long=long, short=held)
    copies = stored.check(long)
    assert [min(copy.coverage, copy.other_coverage) for copy in copies.values()] == pytest.approx(
        [1, 1], abs=0.01
    )
    assert stored.work["queries"] <= 10


def test_work_on_long_stills_that_only_look_alike_grows_with_their_length():
    first, second = (analyse(branded(card(1, 8))), analyse(barred(card(1, 8))))
    pieces = []
    for repeats in 5, 15:
        stored = Collection(first=strung_together([first] * repeats))
        stored.check(strung_together([second] * repeats))
        pieces.append(stored.work["pieces"])
    assert 0 < pieces[1] < 4 * pieces[0]
