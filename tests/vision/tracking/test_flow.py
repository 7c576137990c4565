import cv2
import numpy as np
import pytest

from resight.video.results import STRIP_RATE
from resight.vision.detection.boxes import interpolate, iou
from resight.vision.tracking.flow import follow_flow
from resight.vision.tracking.tracklets import Tracklet
from tests.pictures import pasted, photo


def followed(box_at, ends_s):
    def thumbnail(tick):
        picture = pasted(photo("rocket"), "astronaut", box_at((tick + 0.5) / STRIP_RATE))
        return cv2.resize(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), (128, 72), interpolation=cv2.INTER_AREA)

    straight = Tracklet(0, "person", 1, np.array(ends_s), np.array([box_at(end_s) for end_s in ends_s]))
    return straight, follow_flow([straight], thumbnail)[0]


@pytest.mark.parametrize("ends_s", [(0, 2), (0.0625, 1.9375), (0.1, 1.83)])
def test_a_swerve_between_two_detections_is_followed(ends_s):
    def box_at(time_s):
        return np.array([0.2 + 0.2 * np.sin(np.pi * time_s / 2), 0.2, 0.3, 0.6])

    times_s = np.linspace(*ends_s, 20)
    truth = np.array([box_at(time_s) for time_s in times_s])
    straight, bent = followed(box_at, ends_s)
    before, after = (
        iou(interpolate(one.times_s, one.boxes, times_s), truth).mean() for one in (straight, bent)
    )
    assert before < 0.6 < 0.8 < after
    assert (np.diff(bent.times_s) > 0).all()
    assert bent.boxes[[0, -1]] == pytest.approx(straight.boxes)


def test_what_stands_still_gets_no_more_boxes():
    assert len(followed(lambda _: np.array([0.2, 0.2, 0.3, 0.6]), (0, 2))[1].boxes) == 2
