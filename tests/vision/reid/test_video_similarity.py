import numpy as np

from resight.models.arrays import unit
from resight.vision.reid.appearance import AppearanceFeatures
from resight.vision.reid.video_similarity import similarities, video_vector
from resight.vision.tracking.tracklets import Tracklet

STANDING, LYING, TINY = [0.4, 0.1, 0.2, 0.8], [0.1, 0.6, 0.8, 0.2], [0, 0, 0.05, 0.2]


def seen(axis, box):
    tracklet = Tracklet(0, "person", 1, np.array([0.0, 2.0]), np.array([box, box]))
    return AppearanceFeatures([np.eye(4)[axis]] * 3), [tracklet]


def test_the_prominent_object_decides_what_a_video_is_near():
    video = video_vector([seen(0, STANDING), seen(1, TINY)], 1)
    assert video @ video_vector([seen(0, STANDING)], 1) > 0.95
    assert video @ video_vector([seen(1, TINY)], 1) < 0.3


def test_posture_tells_apart_what_appearance_does_not():
    standing, lying = (video_vector([seen(0, box)], 1) for box in (STANDING, LYING))
    assert 0.8 < standing @ lying < 0.95


def test_a_video_that_neighbours_lead_to_outranks_a_lone_one_that_is_nearer():
    angles = np.linspace(0, 1.2, 24)
    query, *chain = np.c_[np.cos(angles), np.sin(angles), np.zeros(24)]
    lone = unit(np.array([1, 0, 0.7]))
    scores = similarities(query, np.array([*chain, lone]))
    assert query @ lone > query @ chain[12]
    assert scores[12] > scores[-1]
    assert ((scores >= 0) & (scores <= 1)).all()
