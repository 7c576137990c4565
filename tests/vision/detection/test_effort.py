import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from resight.consumers.detecting import choose_anchors, disagreement, pixels_beside
from resight.settings.vision import DetectionSettings
from resight.vision.detection.detections import Detections

SETTINGS = DetectionSettings()


def squares(*rows):
    """From rows of left edge, side and score."""
    left, side, score = np.reshape(rows, (-1, 3)).T
    return Detections(np.c_[left, 0 * left, side, side], score, np.ones((len(rows), 1)))


@given(st.lists(st.tuples(st.floats(0.1, 2), st.booleans()), max_size=40))
def test_anchors_hold_both_ends_of_every_shot_and_leave_no_long_run(steps):
    times_s, shots = np.cumsum([gap for gap, _ in steps]), np.cumsum([cut for _, cut in steps])
    anchors = choose_anchors(times_s, shots, SETTINGS)
    ends = {end for shot in set(shots) for end in np.flatnonzero(shots == shot)[[0, -1]]}
    assert anchors == sorted(set(anchors))
    assert ends <= set(anchors)
    assert np.diff(anchors).max(initial=0) <= SETTINGS.anchor_stride + 1


def test_close_keyframes_are_passed_over_and_sparse_ones_are_not():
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
