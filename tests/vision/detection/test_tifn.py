from functools import cache

import cv2
import numpy as np
import pytest

from resight.settings.vision import DetectionSettings, TifnSettings
from resight.vision.detection import detections
from resight.vision.detection.boxes import crop, iou
from resight.vision.detection.tifn import Tifn
from tests import networks
from tests.pictures import pasted, photo

MAPS = ["local_semantic", "local_location", "global_semantic"]
BOX = np.array([0.55, 0.35, 0.25, 0.5])


@pytest.fixture(autouse=True)
def _faint_detections_are_kept(monkeypatch):
    monkeypatch.setattr(detections, "MIN_SCORE", 0.1)


@cache
def keyframe(blur=0.0, left=BOX[0]):
    box = np.r_[left, BOX[1:]]
    picture = pasted(photo("rocket"), "astronaut", box, oval=True)
    if blur:
        crop(picture, box)[:] = cv2.GaussianBlur(crop(picture, box), (0, 0), blur)
    return networks.detector().encode(picture, DetectionSettings().pixels)


def after_seeing_her(*maps):
    tifn = Tifn(networks.detector(), TifnSettings(**dict.fromkeys(maps, True)))
    for _ in range(3 * len(maps)):
        tifn.detect(keyframe())
    return tifn


@cache
def scores_as_she_blurs(*maps):
    found = (after_seeing_her(*maps).detect(keyframe(blur)) for blur in np.linspace(4.7, 6.3, 33))
    return np.array([each.scores[iou(each.boxes, BOX) > 0.4].max(initial=0) for each in found])


@pytest.mark.parametrize("name", MAPS)
def test_each_map_recovers_a_blurred_person_whom_the_detector_misses(name):
    # Where exactly the detector loses her depends on the processor, so several bars and blurs are tried.
    bars = np.array([[0.15], [0.25], [0.35], [0.45]])
    alone, steered = scores_as_she_blurs() >= bars, scores_as_she_blurs(name) >= bars
    recovered, lost = (steered & ~alone).sum(), (alone & ~steered).sum()
    assert recovered > lost


def attention_on(tifn, left):
    return crop(tifn.attention(keyframe(left=0.05)), np.r_[left + 0.05, 0.45, 0.15, 0.3]).mean()


@pytest.mark.parametrize(("name", "follows"), list(zip(MAPS, [True, False, True], strict=True)))
def test_semantic_maps_follow_an_object_that_moved_and_the_location_map_stays(name, follows):
    tifn = after_seeing_her(name)
    assert (attention_on(tifn, 0.05) > attention_on(tifn, BOX[0])) == follows


@pytest.mark.parametrize(("name", "remembers"), list(zip(MAPS, [False, False, True], strict=True)))
def test_only_the_global_map_reaches_across_a_transition(name, remembers):
    tifn = after_seeing_her(name)
    tifn.start_shot()
    assert (np.ptp(tifn.attention(keyframe())) > 0.1) == remembers
