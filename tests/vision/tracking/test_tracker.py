import numpy as np
import pytest

from resight.settings.vision import CpsnSettings, DetectionSettings, TrackingSettings
from resight.vision.detection.detections import Detections
from resight.vision.tracking import cpsn
from resight.vision.tracking.colours import colours
from resight.vision.tracking.motion import camera_motion
from resight.vision.tracking.stitching import Track, stitch
from resight.vision.tracking.tracker import MAX_AGE_S, Tracker
from tests import networks
from tests.effects import pulsing_light, stage_lights
from tests.pictures import SIZE, pasted, photo, plain

GAP_S = 0.5
HIDDEN = [{}] * round(MAX_AGE_S / GAP_S)
"""After these keyframes without it, an object's track has ended."""


def maps_of(picture):
    return networks.detector().encode(picture, DetectionSettings().pixels).maps


def track(keyframes, effect=lambda picture, _: picture, **settings):
    """Each keyframe gives the left edge of the photos in it. Returns each tracklet's left edges."""
    tracker = Tracker(TrackingSettings(**settings), heads={})
    for number, lefts in enumerate(keyframes):
        boxes = np.array([[left, 0.3, 0.15, 0.45] for left in lefts.values()]).reshape(-1, 4)
        picture = plain()
        for name, box in zip(lefts, boxes, strict=True):
            picture = pasted(picture, name, box)
        picture = effect(picture, number * GAP_S)
        found = Detections(boxes, np.full(len(boxes), 0.9), np.ones((len(boxes), 1)))
        tracker.add(number * GAP_S, found, maps_of(picture), colours(picture, boxes))
    return [one.boxes[:, 0].round(2).tolist() for one in tracker.tracklets(0, {0: "thing"})]


def test_cpsn_prevents_a_swap_when_two_objects_trade_places(monkeypatch):
    monkeypatch.setattr("resight.vision.tracking.tracker.COLOUR_WEIGHT", 0)
    before, after = {"astronaut": 0.3, "chelsea": 0.46}, {"astronaut": 0.46, "chelsea": 0.3}
    keyframes = [before, after, after]
    assert track(keyframes) == [[0.3, 0.46, 0.46], [0.46, 0.3, 0.3]]
    assert track(keyframes, cpsn={"enabled": False}) == [[0.3] * 3, [0.46] * 3]


@pytest.mark.parametrize("effect", [stage_lights, pulsing_light])
def test_objects_keep_their_tracks_while_the_light_changes(effect):
    keyframes = [{"astronaut": 0.1 + step, "chelsea": 0.5 + step} for step in (0, 0.1, 0.2, 0.3)]
    assert track(keyframes, effect) == [[0.1, 0.2, 0.3, 0.4], [0.5, 0.6, 0.7, 0.8]]


def test_an_object_hidden_for_longer_than_a_tracks_life_is_stitched():
    keyframes = [{"coffee": 0.3}] * 2 + HIDDEN + [{"coffee": 0.4}] * 2
    assert track(keyframes) == [[0.3, 0.3, 0.4, 0.4]]


def test_another_object_in_the_same_place_is_not_stitched():
    assert len(track([{"coffee": 0.3}] * 2 + HIDDEN + [{"rocket": 0.3}] * 2)) == 2


def test_a_track_is_stitched_to_one_that_starts_as_it_ends_even_beside_its_ghost():
    def piece(colour, lefts):
        boxes = {number: np.array([left, 0.3, 0.2, 0.4]) for number, left in lefts.items()}
        own = np.tile([np.cos(colour), np.sin(colour)], (4, 1))
        own[1::2] = 1, 0
        return Track(boxes, [0.9] * len(boxes), len(boxes), np.ones(1), own, np.empty(0))

    def count(later):
        tracks = [piece(0, {0: 0.1, 1: 0.15}), piece(1, later)]
        return len(stitch(tracks, np.arange(8) / 4, TrackingSettings(cpsn={"enabled": False})))

    assert count({2: 0.2, 3: 0.25}) == count({1: 0.2, 2: 0.25}) == 1
    assert count({5: 0.2, 6: 0.25}) == count({1: 0.33, 2: 0.33}) == count({2: 0.75, 3: 0.75}) == 2


def test_a_detection_in_one_keyframe_alone_is_no_tracklet():
    assert track([{}, {"coffee": 0.3}, {}]) == []


def test_a_tracklet_reaches_halfway_to_the_keyframe_without_it():
    assert track([{"coffee": 0.2}, {"coffee": 0.3}, {}]) == [[0.2, 0.3, 0.35]]


def test_a_pan_of_a_quarter_of_the_picture_is_measured():
    wide = photo("motorcycle_left", (SIZE[0] * 5 // 4, SIZE[1]))
    before, after = (maps_of(part.copy())[3] for part in (wide[:, : SIZE[0]], wide[:, -SIZE[0] :]))
    assert camera_motion(before, after, np.empty((0, 4))) @ [0.5, 0.5, 1] == pytest.approx(
        [0.25, 0.5], abs=0.02
    )


def test_cross_layer_similarity_averages_every_pair_of_stages():
    first, second = np.eye(2).reshape(1, 2, 1, 2), np.eye(2)[[0, 0]].reshape(1, 2, 1, 2)
    assert cpsn.similarity(first, first, CpsnSettings()) == [1]
    assert cpsn.similarity(first, first, CpsnSettings(cross_layer=True)) == [0.5]
    assert cpsn.similarity(second, second, CpsnSettings(cross_layer=True)) == [1]
