import numpy as np

from resight.settings.reid import GroupingSettings
from resight.vision.reid.grouping import group_across_shots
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
