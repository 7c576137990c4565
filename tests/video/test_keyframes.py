import cv2
import numpy as np
import pytest

from tests.clips import FPS, pan, photo, still
from tests.effects import lit, under


def gaps_s(keyframes):
    return np.diff([keyframe.time_s for keyframe in keyframes])


def test_still_picture_gets_a_keyframe_every_two_seconds_and_at_its_end(scan_clip):
    _, keyframes = scan_clip(still("coffee", 7))
    assert gaps_s(keyframes) == pytest.approx([2, 2, 2, 0.96], abs=0.1)
    assert (keyframes[0].time_s, keyframes[-1].time_s) == (0, 6.96)


def test_faster_motion_gets_more_keyframes_up_to_four_a_second(scan_clip):
    slow, fast = (scan_clip(pan("astronaut", 4, speed=speed))[1] for speed in (0.02, 1))
    assert gaps_s(slow).mean() > 0.6
    assert 0.23 <= gaps_s(fast).min() <= gaps_s(fast).mean() < 0.33


@pytest.mark.parametrize("pulse", [0, 0.4])
def test_small_walker_before_a_fixed_camera_counts_as_motion_in_any_light(scan_clip, pulse):
    walker = photo("astronaut", (10, 30))
    clip = [photo("rocket").copy() for _ in range(4 * FPS)]
    for index, picture in enumerate(clip):
        picture[60:90, 20 + index : 30 + index] = walker
    clip = under(lambda picture, time_s: lit(picture, 1 + pulse * np.sin(6 * time_s)), clip)
    assert gaps_s(scan_clip(clip)[1]).mean() < 0.5


def test_both_sides_of_a_cut_have_a_keyframe(scan_clip):
    _, keyframes = scan_clip(still("coffee", 1) + still("rocket", 1))
    assert [keyframe.shot for keyframe in keyframes] == [0, 0, 1, 1]
    assert [keyframe.time_s for keyframe in keyframes] == pytest.approx([0, 0.96, 1, 1.96], abs=0.05)


def test_single_frame_is_one_keyframe(scan_clip):
    summary, keyframes = scan_clip([photo("coffee")])
    assert (len(summary.shots), len(keyframes)) == (1, 1)


@pytest.mark.parametrize(
    ("size", "kept"), [((320, 180), (320, 180)), ((1920, 1080), (640, 360)), ((722, 1282), (360, 640))]
)
def test_keyframes_are_shrunk_faithfully_and_never_enlarged(scan_clip, size, kept):
    _, keyframes = scan_clip(still("coffee", 0.1, size))
    picture = cv2.imdecode(np.frombuffer(keyframes[0].jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert picture.shape[1::-1] == kept
    assert cv2.PSNR(picture, cv2.resize(photo("coffee", size), kept, interpolation=cv2.INTER_AREA)) > 27


def test_a_long_busy_video_keeps_to_its_bytes_by_lower_quality_and_then_fewer_keyframes(scan_clip):
    clip, rate, reserve = pan("astronaut", 12, speed=1), 12_000, 40_000
    _, free = scan_clip(clip)
    _, thrifty = scan_clip(clip, keyframes={"bytes_a_second": rate, "reserve_bytes": reserve})
    sizes = np.array([len(keyframe.jpeg) for keyframe in thrifty])
    assert sizes.sum() <= reserve + 12 * rate + 3 * sizes[-1] < sum(len(one.jpeg) for one in free) / 2
    assert thrifty[0] == free[0]
    assert sizes[-5:].mean() < 0.7 * np.mean([len(one.jpeg) for one in free[-5:]])
    assert gaps_s(free).mean() < gaps_s(thrifty).mean() < gaps_s(thrifty).max() < 1.3
