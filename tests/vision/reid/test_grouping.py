from dataclasses import replace

import numpy as np

from resight.settings.reid import GroupingSettings, MajorSettings
from resight.vision.reid.grouping import group_across_shots
from resight.vision.reid.majors import choose_major, major_candidates
from resight.vision.tracking.tracklets import Tracklet

CENTRE = (0.3, 0.3, 0.4, 0.4)


def tracklet(shot, box=CENTRE, label="dog", span_s=(0, 1)):
    return Tracklet(shot, label, 1.0, np.array(span_s) + 10.0 * shot, np.array([box, box]))


def group(tracklets, degrees, **settings):
    """Appearances are points on a circle. Returns each object's positions in `tracklets`."""
    vectors = np.c_[np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]
    objects = group_across_shots(tracklets, vectors, GroupingSettings(**settings))
    return sorted([tracklets.index(one) for one in found] for found in objects)


def test_the_query_set_update_links_an_appearance_that_changes_step_by_step():
    tracklets, degrees = [tracklet(shot) for shot in range(3)], [0, 35, 70]
    assert group(tracklets, degrees) == [[0, 1, 2]]
    assert group(tracklets, degrees, update_query_set=False) == [[0, 1], [2]]


def test_a_tracklet_nearly_as_like_another_object_does_not_enter_the_query_set():
    tracklets = [tracklet(0), tracklet(0), tracklet(1), tracklet(2)]
    assert group(tracklets, [0, -8, 40, 80]) == [[0, 2], [1], [3]]


def test_two_alike_seen_together_are_never_one_object_and_the_most_similar_is_linked():
    assert group([tracklet(0), tracklet(1), tracklet(1)], [0, 10, 1]) == [[0, 2], [1]]


def test_an_object_that_comes_back_within_a_shot_is_one_object():
    assert group([tracklet(0, span_s=(0, 1)), tracklet(0, span_s=(5, 6))], [0, 5]) == [[0, 1]]


def test_labels_do_not_keep_tracklets_apart_but_a_scene_is_no_object():
    tracklets = [tracklet(0, label="cat"), tracklet(1, label="dog"), tracklet(2, label="scene")]
    assert group(tracklets, [0, 0, 0]) == [[0, 1], [2]]


def labels_of_candidates(*tracklets):
    return [one.label for one in major_candidates(tracklets, 0, [0, 1], MajorSettings())]


def test_the_scene_stands_in_unless_something_large_is_central():
    assert labels_of_candidates(tracklet(0)) == ["dog"]
    assert labels_of_candidates() == labels_of_candidates(tracklet(0, (0.5, 0.5, 0.05, 0.05))) == ["scene"]
    assert labels_of_candidates(tracklet(0, (0, 0.6, 0.4, 0.4), "person")) == ["person", "scene"]


def test_a_shot_has_at_most_three_major_objects_the_largest_and_longest():
    objects = [[tracklet(0, (0, 0, side, side))] for side in (0.2, 0.5, 0.4, 0.3)] + [[tracklet(1)]]
    assert choose_major(objects) == [False, True, True, True, True]


def test_a_short_shot_has_fewer_candidates_than_a_longer_shot_or_a_single_picture():
    def count(end_s):
        return len(major_candidates([tracklet(0, span_s=(0, end_s))] * 5, 0, [0, end_s], MajorSettings()))

    assert [count(end_s) for end_s in (0, 0.4, 1)] == [4, 3, 4]


def test_a_doubtful_box_is_a_candidate_only_as_the_largest():
    doubtful = replace(tracklet(0, label="racket"), score=0.6)
    assert labels_of_candidates(doubtful) == ["racket"]
    assert labels_of_candidates(doubtful, tracklet(0, (0.2, 0.2, 0.6, 0.6))) == ["dog"]
