import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from resight.consumers.detecting import (
    DetectorPass,
    choose_anchors,
    disagreement,
    needs_look_between,
    pixels_beside,
)
from resight.models.detector import Encoding
from resight.settings import Settings
from resight.settings.vision import DetectionSettings
from resight.storage.blobs import Blobs
from resight.storage.packs import KeyframeWriter
from resight.v1.upload_pb2 import Upload
from resight.video.results import Keyframe
from resight.vision.detection.detections import Detections

SETTINGS = DetectionSettings()


def squares(*rows):
    """From rows of left edge, side and score."""
    left, side, score = np.reshape(rows, (-1, 3)).T
    return Detections(np.c_[left, 0 * left, side, side], score, np.ones((len(rows), 1)))


@given(st.lists(st.tuples(st.floats(0.1, 2), st.booleans()), max_size=40))
def test_anchors_hold_both_ends_of_every_shot_and_leave_no_long_run(steps):
    times_s, shots = np.cumsum([gap for gap, _ in steps]), np.cumsum([cut for _, cut in steps])
    anchors = choose_anchors(times_s, shots, DetectionSettings(brief_shot_s=0))
    ends = {end for shot in set(shots) for end in np.flatnonzero(shots == shot)[[0, -1]]}
    assert anchors == sorted(set(anchors))
    assert ends <= set(anchors)
    assert np.diff(anchors).max(initial=0) <= SETTINGS.anchor_stride + 1


def test_close_keyframes_are_skipped_and_sparse_ones_are_not():
    assert choose_anchors(np.arange(9) / 4, [0] * 9, SETTINGS) == [0, 4, 8]
    assert choose_anchors(np.arange(4) * 4.04, [0] * 4, SETTINGS) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("later", "disagrees"),
    [
        (squares((0.12, 0.3, 1)), False),
        (squares((0.1, 0.3, 1), (0.6, 0.3, 0.4)), False),
        (squares((0.1, 0.3, 1), (0.6, 0.03, 1)), False),
        (squares((0.3, 0.3, 1)), True),
        (squares(), True),
    ],
    ids=["a small step", "an unsure box comes", "a speck comes", "a leap", "it is gone"],
)
def test_keyframes_disagree_when_what_matters_has_changed(later, disagrees):
    assert (disagreement(squares((0.1, 0.3, 1)), later) > SETTINGS.max_disagreement) == disagrees


def test_a_still_crowd_does_not_hide_that_the_subject_leaps():
    crowd = [(left, 0.1, 1) for left in np.arange(9) / 10]
    assert (
        disagreement(squares((0.1, 0.4, 1), *crowd), squares((0.5, 0.4, 1), *crowd))
        > SETTINGS.max_disagreement
    )


def test_empty_keyframes_agree():
    assert disagreement(squares(), squares()) == 0


@pytest.mark.parametrize(
    ("sides", "pixels"),
    [
        ([], SETTINGS.pixels),
        ([0.1], SETTINGS.far_pixels),
        ([0.3, 0.05], SETTINGS.pixels),
        ([0.3] + [0.05] * 20, SETTINGS.far_pixels),
        ([0.7], SETTINGS.close_pixels),
    ],
)
def test_resolution_follows_the_size_of_things(sides, pixels):
    assert pixels_beside([squares(*((0, side, 1) for side in sides))], SETTINGS) == pixels


class ShadeDetector:
    """Sees one box, as far to the right as the picture is light."""

    def __init__(self, side=0.3):
        self.side, self.looks = side, []

    def encode(self, picture, pixels):
        self.looks.append(pixels)
        return Encoding({4: np.zeros((1, 1, 1))}, (picture.mean() / 255,))

    def decode(self, encoding, attention):
        return np.array([[1.0, 0]]), np.array([[encoding.state[0], 0.3, self.side, self.side]])


def numbers_seen(lefts, folder, cores=2, detector=None, shot_length=100):
    blobs = Blobs(folder)
    writer = KeyframeWriter(blobs, Upload(video_id="clip"))
    for number, left in enumerate(lefts):
        jpeg = cv2.imencode(".jpg", np.full((16, 16, 3), round(255 * left), np.uint8))[1].tobytes()
        writer.add(Keyframe(number / 4, number // shot_length, jpeg))
    settings = Settings(inference={"cores": cores}, detection={"anchor_stride": 4})
    detecting = DetectorPass(writer.finish(), blobs, detector or ShadeDetector(), settings)
    return [seen.number for seen in detecting]


def test_an_object_that_drifts_is_sought_in_anchors_alone(tmp_path):
    assert numbers_seen(np.linspace(0.1, 0.2, 13), tmp_path) == [0, 4, 8, 12]


@pytest.mark.parametrize("cores", [1, 2, 5])
def test_a_leap_is_narrowed_down_to_two_keyframes(tmp_path, cores):
    assert numbers_seen([0.1] * 7 + [0.6] * 6, tmp_path, cores) == [0, 4, 6, 7, 8, 12]


@pytest.mark.parametrize("count", [0, 1])
def test_the_shortest_videos_are_seen_whole(tmp_path, count):
    assert numbers_seen([0.1] * count, tmp_path) == list(range(count))


def test_a_brief_shot_gets_one_look_unless_every_keyframe_is_wanted():
    times_s, shots = [0, 0.3, 0.6, 0.7, 1.1, 1.2, 2.4], [0, 0, 0, 1, 1, 2, 2]
    assert choose_anchors(times_s, shots, SETTINGS) == [1, 3, 5, 6]
    assert choose_anchors(times_s, shots, DetectionSettings(anchor_stride=1)) == list(range(7))


def test_a_still_gets_one_look_that_serves_all_its_anchors(tmp_path):
    detector = ShadeDetector()
    assert numbers_seen([0.1] * 9 + [0.15] * 8, tmp_path, detector=detector) == [0, 4, 8, 12, 16]
    assert len(detector.looks) == 2


def test_a_distant_view_raises_the_resolution_only_within_its_shot(tmp_path):
    detector = ShadeDetector(side=0.1)
    numbers_seen([0.1, 0.5] * 8, tmp_path, detector=detector, shot_length=1)
    assert set(detector.looks) == {SETTINGS.pixels}


@pytest.mark.parametrize(("side", "gap_s", "looks"), [(0.3, 0.5, True), (0.6, 0.5, False), (0.6, 2, True)])
def test_close_ups_get_no_look_between_them_within_a_moment(side, gap_s, looks):
    assert needs_look_between(squares((0.1, side, 1)), squares(), gap_s, SETTINGS) == looks


@pytest.mark.parametrize(("keyframes", "pixels"), [(2, SETTINGS.close_pixels), (4, SETTINGS.pixels)])
def test_a_fleeting_shot_is_seen_in_few_pixels(tmp_path, keyframes, pixels):
    detector = ShadeDetector()
    numbers_seen([0.1] * keyframes, tmp_path, detector=detector)
    assert detector.looks == [pixels]


@pytest.mark.parametrize(("side", "looks"), [(0.1, True), (0.3, False)])
def test_distant_views_get_a_look_between_them_sooner(side, looks):
    first, second = (squares((0.1 + step * side, side, 1)) for step in (0, 0.29))
    assert needs_look_between(first, second, 1, SETTINGS) == looks
