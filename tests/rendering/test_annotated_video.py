import numpy as np
import pytest

from resight.rendering.annotated_video import BoxPainter
from resight.v1.analysis_pb2 import Box, Object, Tracklet


@pytest.mark.parametrize("major", [True, False])
def test_every_object_gets_a_box_and_only_a_major_one_a_label(major):
    tracklet = Tracklet(boxes=[Box(x=0.25, y=0.25, w=0.5, h=0.5)])
    picture = np.zeros((201, 401, 3), np.uint8)
    BoxPainter([Object(object_id="1", label="cat", major=major, tracklets=[tracklet])]).draw(picture, 0)
    assert picture[150, 100:300].any(axis=1).all()
    assert picture[55:145, 105:295].any() == major
