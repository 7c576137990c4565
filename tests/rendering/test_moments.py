from itertools import pairwise, permutations

import numpy as np
import pytest

from resight.rendering.moments import FrameView, matched_frames
from resight.v1.analysis_pb2 import Box, Keyframe, Shot
from resight.v1.match_pb2 import Segment
from resight.v1.stored_pb2 import Analysis


def video(*times_s):
    return Analysis(shots=[Shot(end_s=99)], keyframes=[Keyframe(time_s=time_s) for time_s in times_s])


def test_a_copy_is_stepped_through_on_both_clocks():
    twice_as_fast = [Segment(start_s=1, end_s=4, other_start_s=10, other_end_s=16)]
    ours, theirs = video(0, 1, 2, 3, 5), video(0, 10.4, 12.5, 14, 20)

    def times(step):
        moment = matched_frames(ours, twice_as_fast, (), theirs, step)
        return moment.ours.time_s, moment.theirs.time_s

    assert [times(step) for step in (-5, 1, 9)] == [(1, 10.4), (2, 12.5), (3, 14)]
    assert times(None) == (3, 14), "it opens where the keyframes fall together"


def cut_at(*cuts_s, step_s=0.5):
    """A keyframe opens each shot, and more follow at even steps."""
    shots = [Shot(start_s=start_s, end_s=end_s) for start_s, end_s in pairwise(cuts_s)]
    keyframes = [
        Keyframe(time_s=time_s, shot=number)
        for number, shot in enumerate(shots)
        for time_s in np.arange(shot.start_s, shot.end_s, step_s)
    ]
    return Analysis(shots=shots, keyframes=keyframes)


@pytest.mark.parametrize("error_s", [-0.3, -0.04, 0.04, 0.3])
def test_both_sides_of_a_copy_show_the_same_shot_though_its_alignment_is_out(error_s):
    ours, theirs = cut_at(0, 2, 4, 6), cut_at(0, 10, 12, 14, 16, 20)
    copied = [Segment(start_s=0, end_s=6, other_start_s=10 + error_s, other_end_s=16 + error_s)]
    for step in (None, *range(12)):
        moment = matched_frames(ours, copied, (), theirs, step)
        assert moment.ours.time_s // 2 == (moment.theirs.time_s - 10) // 2, step


def test_a_copy_that_runs_backwards_is_stepped_through_against_the_other_clock():
    reversed_copy = [Segment(start_s=0, end_s=4, other_start_s=10, other_end_s=14, backwards=True)]
    moment = matched_frames(cut_at(0, 4), reversed_copy, (), cut_at(0, 20), step=2)
    assert (moment.ours.time_s, moment.theirs.time_s) == (1, 13)


def test_a_copy_does_not_open_at_a_cut_that_only_one_side_has_found():
    copied = [Segment(start_s=0, end_s=4, other_start_s=0, other_end_s=4)]
    for ours, theirs in permutations((cut_at(0, 2, 4), cut_at(0, 4))):
        assert abs(matched_frames(ours, copied, (), theirs).ours.time_s - 2) >= 0.5


def test_boxes_are_interpolated_only_within_a_stretch():
    segments = [Segment(start_s=0, end_s=2.5), Segment(start_s=8, end_s=9)]
    boxes = [
        Box(time_s=0, w=0.1, h=0.1),
        Box(time_s=2, x=0.2, w=0.1, h=0.1),
        Box(time_s=8, x=0.9, w=0.1, h=1),
    ]
    ours = video(1, 2.25, 5, 8.5)
    lefts = [matched_frames(ours, segments, boxes, FrameView(0), step).ours.box[0] for step in range(3)]
    assert lefts == pytest.approx([0.1, 0.2, 0.9])
    assert matched_frames(ours, segments, boxes, FrameView(0)).ours.time_s == 8.5, (
        "it opens on the largest box"
    )


def test_a_stretch_between_keyframes_gets_the_nearest():
    between = matched_frames(video(0, 3), [Segment(start_s=2, end_s=2.5)], (), None)
    assert (between.ours, between.is_matched) == (FrameView(3), False)
    assert matched_frames(video(0, 3), [Segment(start_s=3, end_s=3)], (), None).is_matched
    assert matched_frames(Analysis(), [Segment(end_s=1)], (), None) is None
