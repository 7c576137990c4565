import numpy as np
import pytest

from resight.settings.reid import GroupingSettings
from resight.settings.vision import DetectionSettings, TrackingSettings
from resight.storage.vision_messages import read_tracklet, tracklet_message
from resight.vision.detection.detections import Detections
from resight.vision.reid.grouping import group_across_shots
from resight.vision.reid.person_head import PersonHead
from resight.vision.tracking.colours import colours
from resight.vision.tracking.cuts import TrackedShot, extend_by_track, join_over_cuts
from resight.vision.tracking.tracker import Tracker
from resight.vision.tracking.tracklets import Tracklet
from tests import networks
from tests.effects import lit
from tests.pictures import pasted, photo

SETTINGS = TrackingSettings()
OPENING = ("motorcycle_left", "astronaut", 0.2, 1)


def tracklets_of(*shots):
    """Each shot gives a backdrop, the photo before it, its left edge and the light."""
    tracked, tracker = [], None
    for number, (backdrop, name, left, light) in enumerate(shots):
        boxes = np.array([[left, 0.3, 0.15, 0.45]])
        picture = lit(pasted(photo(backdrop), name, boxes[0]), light)
        maps = networks.detector().encode(picture, DetectionSettings().close_pixels).maps
        is_same_scene = tracker is not None and tracker.sees_again(maps)
        tracker = Tracker(SETTINGS, heads={})
        tracker.add(number / 4, Detections(boxes, np.ones(1), np.ones((1, 1))), maps, colours(picture, boxes))
        tracked.append(
            TrackedShot((number - 0.5) / 4, tracker.tracklets(number, {0: "thing"}), is_same_scene)
        )
    joined = (one for shot in join_over_cuts(tracked, SETTINGS) for one in shot)
    return [read_tracklet(tracklet_message(one)) for one in joined]


def test_an_object_is_followed_over_cuts_that_change_only_the_light():
    later = [("motorcycle_left", "astronaut", left, light) for left, light in [(0.23, 0.6), (0.26, 1.2)]]
    found = tracklets_of(OPENING, *later)
    assert [one.track for one in found] == [0, 0, 0]
    assert found[1].times_s == pytest.approx([0.125, 0.25, 0.375], abs=0.02)
    assert found[1].boxes[:, 0] == pytest.approx([0.215, 0.23, 0.245])


@pytest.mark.parametrize(
    "later",
    [("coffee", "astronaut", 0.2, 1), ("motorcycle_left", "rocket", 0.2, 1), (*OPENING[:2], 0.8, 1)],
    ids=["another scene", "another object", "another place"],
)
def test_nothing_is_followed_unless_the_scene_and_the_object_go_on(later):
    assert [one.track for one in tracklets_of(OPENING, later)] == [None, None]


def tracklet(shot, track=None):
    return Tracklet(shot, "dog", 1, np.array([float(shot)]), np.ones((1, 4)), track=track)


@pytest.mark.parametrize(("track", "head", "objects"), [(0, 0, 1), (None, 0, 2), (0, 1, 2)])
def test_a_track_links_tracklets_that_look_less_alike_unless_their_heads_differ(track, head, objects):
    tracklets, vectors = [tracklet(0, track), tracklet(1, track)], np.array([[1, 0], [0.5, 0.87]])
    heads = [PersonHead(vector=np.eye(2)[number], visibility=1) for number in (0, head)]
    assert len(group_across_shots(tracklets, vectors, GroupingSettings(), heads)) == objects


def test_undescribed_tracklets_join_those_on_their_track():
    described, later, alone = tracklet(0, 0), tracklet(1, 0), [tracklet(0), tracklet(1)]
    minor = [tracklet(0, 1), tracklet(1, 1)]
    extended, new = extend_by_track([[described]], [later, *minor, *alone])
    assert (extended, new) == ([[described, later]], [minor, alone[:1], alone[1:]])


def test_no_track_puts_an_object_on_screen_twice():
    described, later = [tracklet(0, 0), tracklet(1)], tracklet(1, 0)
    assert extend_by_track([described], [later]) == ([described], [[later]])
