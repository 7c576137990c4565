import numpy as np
import pytest

from resight.settings.reid import MajorSettings
from resight.vision.reid.kinds import kind_of
from resight.vision.reid.majors import choose_major, label_of, major_candidates
from resight.vision.tracking.labels import is_sure
from resight.vision.tracking.tracklets import Tracklet
from tests import clips, overlays
from tests.vision.reid.test_layout import layout, two_frames

CENTRE, WHOLE = (0.3, 0.3, 0.4, 0.4), (0, 0, 1, 1)


def tracklet(box=CENTRE, label="dog", span_s=(0, 1), score=1.0, shot=0):
    return Tracklet(shot, label, score, np.array(span_s), np.array([box, box]), is_doubtful=score < 0.99)


def candidates(*tracklets, frames=None, times_s=(0, 1), **options):
    found = layout(*(frames or two_frames("coffee")), **options)
    return [one.label for one in major_candidates(tracklets, 0, times_s, found, MajorSettings())]


def test_the_scene_stands_in_unless_something_large_is_central():
    assert candidates(tracklet()) == ["dog"]
    assert candidates() == candidates(tracklet((0.5, 0.5, 0.05, 0.05))) == ["scene"]
    assert candidates(tracklet((0, 0.6, 0.4, 0.4), "person")) == ["person", "scene"]


def test_a_hand_that_reaches_in_from_a_corner_leaves_room_for_the_scene():
    reaching = 0, 0.35, 0.65, 0.65
    assert candidates(tracklet(reaching, "person", score=0.95)) == ["person", "scene"]
    assert candidates(tracklet(reaching, "person")) == ["person"]
    assert candidates(tracklet((0.2, 0.35, 0.6, 0.65), "person", score=0.95)) == ["person"]


def test_a_short_shot_has_fewer_candidates_than_a_longer_shot_or_a_single_picture():
    counts = [
        len(candidates(*[tracklet(span_s=(0, end_s))] * 5, times_s=(0, end_s))) for end_s in (0, 0.4, 1)
    ]
    assert counts == [4, 1, 4]


def test_an_unlikely_box_is_a_candidate_only_as_the_largest_and_never_as_the_whole_picture():
    unlikely = tracklet(label="racket", score=0.8)
    assert candidates(unlikely) == ["racket"]
    assert candidates(unlikely, tracklet((0.2, 0.2, 0.6, 0.6))) == ["dog"]
    assert candidates(tracklet(WHOLE, "oven", score=0.8)) == ["scene"]


def test_a_glimpse_of_a_doubtful_thing_is_a_phantom():
    assert candidates(tracklet(label="bear", span_s=(0, 0.3), score=0.96)) == ["scene"]


def test_a_glimpse_of_a_class_that_another_shot_surely_shows_is_credible():
    glimpse, found = tracklet(span_s=(0, 0.3), score=0.75), layout(*two_frames("coffee"))
    assert glimpse in major_candidates([glimpse], 0, (0, 1), found, MajorSettings(), sure_labels={"dog"})


def test_nothing_on_an_end_card_is_a_candidate():
    card = overlays.end_card(clips.photo("astronaut"), "ann")
    found = tracklet((0.38, 0.1, 0.24, 0.35), "person"), tracklet(WHOLE, "tv", score=0.9)
    assert candidates(*found, frames=[card, card]) == []


def test_a_speaker_before_a_plain_wall_is_no_card_despite_captions():
    frames = [np.full((360, 640, 3), 30, np.uint8) for _ in range(2)]
    for frame, left in zip(frames, (250, 290), strict=True):
        frame[20:140, left : left + 100] = clips.photo("astronaut", (100, 120))
    captioned = [overlays.quoted(frame, "Here is the secret") for frame in frames]
    assert candidates(tracklet((0.38, 0.04, 0.25, 0.4), "person", score=0.9), frames=captioned) == ["person"]


def test_a_sticker_of_a_person_on_moving_footage_is_no_candidate():
    frames = [each.copy() for each in two_frames("coffee")]
    for frame in frames:
        frame[150:340, 455:625] = clips.photo("astronaut", (170, 190))
    assert candidates(tracklet((0.7, 0.41, 0.28, 0.54), "person"), frames=frames) == ["scene"]


def test_a_news_frame_and_its_insets_are_no_candidates_but_its_footage_is():
    frames = [overlays.in_news_frame(each) for each in two_frames("astronaut")]
    frame, inset = tracklet(WHOLE, "tv"), tracklet((0.72, 0.3, 0.26, 0.4), "person")
    assert candidates(frame, inset, frames=frames) == ["scene"]
    assert candidates(frame, inset, tracklet(), frames=frames) == ["dog"]
    assert candidates(tracklet((0, 0, 0.7, 1), "bowl"), frames=frames) == ["bowl"]


def test_a_caption_on_a_still_picture_hides_no_subject_unless_it_is_the_end_card():
    picture = overlays.quoted(clips.photo("chelsea", overlays.SIZE), "Monday again")
    assert candidates(tracklet(label="cat"), frames=[picture, picture]) == ["cat"]
    assert candidates(tracklet(label="cat"), frames=[picture, picture], is_bumper=True) == []


def test_a_shot_has_at_most_three_major_objects_the_largest_and_longest():
    objects = [[tracklet((0, 0, side, side))] for side in (0.2, 0.5, 0.4, 0.3)] + [[tracklet(shot=1)]]
    assert choose_major(objects) == [False, True, True, True, True]


@pytest.mark.parametrize(
    ("other", "is_distinct"),
    [
        (tracklet((0.1, 0.4, 0.4, 0.4), "couch"), False),
        (tracklet((0.1, 0.45, 0.7, 0.35), "bed"), False),
        (tracklet((0.12, 0.4, 0.8, 0.4), "couch", span_s=(3, 4)), False),
        (tracklet((0.1, 0.4, 0.4, 0.4), "laptop"), True),
        (tracklet((0.1, 0.4, 0.7, 0.4), "person"), True),
        (tracklet((0.1, 0, 0.5, 0.3), "couch"), True),
    ],
)
def test_one_couch_is_one_major(other, is_distinct):
    couch = tracklet((0.1, 0.4, 0.8, 0.4), "couch", span_s=(0, 2))
    assert choose_major([[couch], [other]]) == [True, is_distinct]


def test_an_unsure_class_is_called_object_and_is_compared_as_the_other_side_is():
    assert label_of([tracklet(label="bear", score=0.9)]) == "object"
    assert label_of([tracklet(WHOLE, "refrigerator")]) == "object"
    assert label_of([tracklet(score=0.9, span_s=(0, 5)), tracklet(shot=1)]) == "dog"
    assert label_of([tracklet(label="person", score=0.8)]) == "person"
    assert (kind_of("object", "cat"), kind_of("object", "object")) == ("animal", "thing")


def test_a_class_is_sure_once_two_high_scores_agree_on_it():
    one_class, split = np.array([0.98, 0.02]), np.array([0.7, 0.3])
    assert is_sure(one_class, [0.995, 0.9, 0.999], keyframes=4)
    assert is_sure(one_class, [0.995], keyframes=1)
    assert not is_sure(one_class, [0.995], keyframes=4)
    assert not is_sure(split, [0.995, 0.999], keyframes=4)
