import numpy as np
import pytest

from tests.clips import pan
from tests.effects import lit, pulsing_light, turning_hues, under, with_hues_turned


def warming_light(picture, time_s):
    return lit(picture, (1 + time_s / 10, 1, 1 - time_s / 8))


def turns(keyframes):
    return np.array([keyframe.hue_rotation for keyframe in keyframes])


def test_turning_hues_are_measured_from_the_start_of_each_shot(scan_clip):
    summary, keyframes = scan_clip(
        under(turning_hues, pan("astronaut", 1.4, speed=0.4) + pan("coffee", 1.4, speed=0.4))
    )
    elapsed_s = np.array([each.time_s - summary.shots[each.shot].start_s for each in keyframes])
    assert len(summary.shots) == 2
    assert turns(keyframes) == pytest.approx(110 * elapsed_s, abs=30)


@pytest.mark.parametrize(
    "effect", [lambda picture, _: picture, pulsing_light, warming_light, lambda picture, _: lit(picture, 0)]
)
def test_motion_and_changing_light_turn_no_hues(scan_clip, effect):
    assert not turns(scan_clip(under(effect, pan("astronaut", 2, speed=1, zoom=2)))[1]).any()


def test_a_turn_that_comes_to_rest_is_forgotten(scan_clip):
    clip = pan("coffee", 5, speed=0.2)
    measured = turns(scan_clip(clip[:10] + [with_hues_turned(picture, 60) for picture in clip[10:]])[1])
    assert measured.max() == pytest.approx(60, abs=15)
    assert measured[-1] == 0
