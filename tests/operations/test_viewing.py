from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from resight.operations.viewing.moments import View, matched_moment
from resight.operations.viewing.stills import still
from resight.v1.analysis_pb2 import Box, Features, Keyframe, Shot
from resight.v1.match_pb2 import Segment


def video(*times_s):
    return Features(shots=[Shot(end_s=99)], keyframes=[Keyframe(time_s=time_s) for time_s in times_s])


def test_a_copy_is_stepped_through_on_both_clocks():
    twice_as_fast = [Segment(start_s=1, end_s=4, other_start_s=10, other_end_s=16)]
    ours, theirs = video(0, 1, 2, 3, 5), video(0, 10.4, 12.5, 14, 20)

    def times(step):
        moment = matched_moment(ours, twice_as_fast, (), theirs, step)
        return moment.ours.time_s, moment.theirs.time_s

    assert [times(step) for step in (-5, 1, 9)] == [(1, 10.4), (2, 12.5), (3, 14)]
    assert times(None) == (3, 14), "it opens where the keyframes fall together"


def test_boxes_are_interpolated_only_within_a_stretch():
    segments = [Segment(start_s=0, end_s=2.5), Segment(start_s=8, end_s=9)]
    boxes = [
        Box(time_s=0, w=0.1, h=0.1),
        Box(time_s=2, x=0.2, w=0.1, h=0.1),
        Box(time_s=8, x=0.9, w=0.1, h=1),
    ]
    ours = video(1, 2.25, 5, 8.5)
    lefts = [matched_moment(ours, segments, boxes, View(0), step).ours.box[0] for step in range(3)]
    assert lefts == pytest.approx([0.1, 0.2, 0.9])
    assert matched_moment(ours, segments, boxes, View(0)).ours.time_s == 8.5, "it opens on the largest box"


def test_a_stretch_between_keyframes_gets_the_nearest():
    assert matched_moment(video(0, 3), [Segment(start_s=2, end_s=2.5)], (), None).ours == View(3)
    assert matched_moment(Features(), [Segment(end_s=1)], (), None) is None


def test_a_small_box_of_a_blurred_picture_shows_no_more_than_the_whole():
    squares = (np.indices((480, 480)) // 6).sum(axis=0) % 2 * 255
    Image.fromarray(squares.astype("u1")).save(jpeg := BytesIO(), "JPEG")
    clear, blurred = (
        np.std(Image.open(BytesIO(still(jpeg.getvalue(), 400, (0.5, 0.5, 0.05, 0.05), blurred))))
        for blurred in (False, True)
    )
    assert clear > 100
    assert blurred < 3
