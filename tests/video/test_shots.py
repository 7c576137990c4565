from itertools import pairwise

import cv2
import numpy as np
import pytest

from tests.clips import FPS, SIZE, join, pan, photo, still
from tests.effects import EFFECTS, strobe, under, with_trails

BLACK = np.zeros((SIZE[1], SIZE[0], 3), np.uint8)


def cuts_s(summary):
    return [shot.start_s for shot in summary.shots[1:]]


@pytest.mark.parametrize("fps", [5, 12, 24, 30, 60])
def test_cut_is_found_on_time_at_any_frame_rate(scan_clip, fps):
    first = pan("chelsea", 1.3, fps=fps)
    summary, _ = scan_clip(first + pan("rocket", 1, fps=fps), fps)
    assert cuts_s(summary) == pytest.approx([len(first) / fps], abs=0.08)


@pytest.mark.parametrize("seconds", [0.3, 1.2])
@pytest.mark.parametrize("transition", ["dissolve", "fade", "wipe", "slide"])
def test_gradual_transition_is_one_boundary_and_holds_no_keyframe(scan_clip, transition, seconds):
    clip = join(pan("coffee", 2.5), pan("astronaut", 2.5), transition, round(seconds * FPS))
    summary, keyframes = scan_clip(clip)
    middle_s = 2.5 - seconds / 2
    assert cuts_s(summary) == pytest.approx([middle_s], abs=seconds / 2)
    assert all(abs(keyframe.time_s - middle_s) > seconds / 4 for keyframe in keyframes)


@pytest.mark.parametrize("light", [[255], [255, 255, 255], [200, 120, 70, 30], [60, 60], [-255, -255]])
def test_flash_is_not_a_cut_nor_a_keyframe(scan_clip, light):
    clip = pan("coffee", 2, speed=0.4)
    for index, extra in enumerate(light, FPS):
        clip[index] = (clip[index].astype(int) + extra).clip(0, 255).astype(np.uint8)
    summary, keyframes = scan_clip(clip)
    assert cuts_s(summary) == []
    assert not [keyframe for keyframe in keyframes if 1 <= keyframe.time_s < 1 + len(light) / FPS]


@pytest.mark.parametrize("name", ["coffee", "chelsea", "astronaut"])
def test_turning_hues_and_pulsing_light_are_no_transition(scan_clip, name):
    clip = [filtered(picture, index / FPS) for index, picture in enumerate(pan(name, 4, speed=0.1))]
    assert cuts_s(scan_clip(clip)[0]) == []


def filtered(picture, time_s):
    hsv, pulse = cv2.cvtColor(picture, cv2.COLOR_RGB2HSV_FULL), np.sin(3 * time_s) ** 2
    hsv[..., 0] += np.uint8(round(50 * time_s) % 256)
    return cv2.convertScaleAbs(
        cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL), alpha=1 - pulse / 2, beta=80 * pulse
    )


@pytest.mark.parametrize("effect", EFFECTS)
def test_an_effect_adds_no_transition_hides_no_cut_and_sets_off_no_popups(scan_clip, effect):
    summary, keyframes = scan_clip(
        under(effect, pan("chelsea", 2.28, speed=0.3) + pan("astronaut", 2, speed=0.3))
    )
    assert cuts_s(summary) == pytest.approx([2.28], abs=0.2)
    if effect is not strobe:  # a flash that reveals fine detail may hold a caption, and gets a keyframe
        assert sum(keyframe.is_popup for keyframe in keyframes) <= 1


@pytest.mark.parametrize("name", ["chelsea", "astronaut"])
def test_trails_behind_a_jerky_pan_are_no_dissolve(scan_clip, name):
    wide = photo(name, (3 * SIZE[0], SIZE[1]))
    lefts = np.interp(np.arange(3 * FPS), [FPS, 1.5 * FPS], [0, 0.4 * SIZE[0]]).astype(int)
    assert cuts_s(scan_clip(with_trails([wide[:, left : left + SIZE[0]] for left in lefts]))[0]) == []


def test_flash_does_not_hide_a_cut(scan_clip):
    summary, _ = scan_clip(pan("coffee", 1) + [BLACK + 255] * 2 + pan("rocket", 1))
    assert cuts_s(summary) == pytest.approx([1.04], abs=0.1)


@pytest.mark.parametrize("speed", [1, 3])
def test_sudden_fast_pan_is_not_a_cut(scan_clip, speed):
    moving = pan("astronaut", 0.8, speed=speed, zoom=3)
    summary, _ = scan_clip(moving[:1] * FPS + moving + moving[-1:] * FPS)
    assert cuts_s(summary) == []


@pytest.mark.parametrize("frames", [1, 15])
def test_lamp_turned_up_is_not_a_cut(scan_clip, frames):
    clip = pan("coffee", 2.5)
    gains = np.interp(range(len(clip)), [FPS, FPS + frames], [0.5, 1])
    lit = [cv2.convertScaleAbs(picture, alpha=gain) for picture, gain in zip(clip, gains, strict=True)]
    assert cuts_s(scan_clip(lit)[0]) == []


def test_cut_is_found_under_flickering_coloured_light(scan_clip):
    tints = np.random.default_rng(0).uniform(0.6, 1, (2 * FPS, 3))
    clip = pan("coffee", 1) + pan("astronaut", 1)
    lit = [(picture * tint).astype(np.uint8) for picture, tint in zip(clip, tints, strict=True)]
    assert cuts_s(scan_clip(lit)[0]) == pytest.approx([1], abs=0.15)


def test_caption_that_pops_up_is_not_a_cut(scan_clip):
    clip = pan("chelsea", 2)
    for picture in clip[FPS:]:
        picture[-40:] = (0, 60, 255)
    assert cuts_s(scan_clip(clip)[0]) == []


def test_fades_at_the_ends_make_no_shots(scan_clip):
    black = [BLACK] * 15
    clip = join(join(black, pan("coffee", 3), "dissolve", 12), black, "dissolve", 12)
    assert cuts_s(scan_clip(clip)[0]) == []


@pytest.mark.parametrize(("blank_s", "boundaries"), [(0.6, 1), (2, 2)])
def test_only_a_long_blank_is_a_shot(scan_clip, blank_s, boundaries):
    summary, _ = scan_clip(pan("coffee", 1) + [BLACK] * round(blank_s * FPS) + pan("rocket", 1))
    assert len(cuts_s(summary)) == boundaries


def test_cut_is_found_in_grey_footage_between_bars(scan_clip):
    clip = pan("coffee", 1, size=(100, 180)) + pan("astronaut", 1, size=(100, 180))
    clip = [np.pad(picture[..., [1, 1, 1]], [(0, 0), (110, 110), (0, 0)]) for picture in clip]
    assert cuts_s(scan_clip(clip)[0]) == pytest.approx([1], abs=0.08)


def test_each_slide_of_a_slideshow_is_a_shot(scan_clip):
    summary, keyframes = scan_clip(map(photo, ["coffee", "rocket", "chelsea"]), times_s=[0, 10, 20])
    assert cuts_s(summary) == [10, 20]
    assert [keyframe.shot for keyframe in keyframes] == [0, 1, 2]


def test_rapid_cuts_are_all_found(scan_clip):
    names = ["coffee", "rocket", "chelsea", "astronaut"] * 3
    summary, _ = scan_clip([picture for name in names for picture in still(name, 0.4)])
    assert cuts_s(summary) == pytest.approx(np.arange(1, 12) * 0.4, abs=0.08)


def test_long_video_has_each_transition_once_and_keyframes_inside_their_shots(scan_clip):
    size, clip, expected_s = (160, 90), pan("coffee", 2, size=(160, 90)), []
    for index, name in enumerate(["astronaut", "chelsea", "coffee"] * 6):
        expected_s.append((len(clip) - 6) / FPS)
        clip = join(clip, pan(name, 2 + index / 10, size), ["dissolve", "fade"][index % 2], 12)
    summary, keyframes = scan_clip(clip)
    assert cuts_s(summary) == pytest.approx(expected_s, abs=0.24)
    assert all(a.end_s == b.start_s for a, b in pairwise(summary.shots))
    assert all(a.time_s < b.time_s for a, b in pairwise(keyframes))
    assert {keyframe.shot for keyframe in keyframes} == set(range(len(summary.shots)))
    assert all(summary.shots[k.shot].start_s <= k.time_s < summary.shots[k.shot].end_s for k in keyframes)


@pytest.mark.parametrize("size", [(2, 2), (16, 400), (640, 4)])
def test_odd_shapes_of_noise_are_scanned(scan_clip, size):
    noise = np.random.default_rng(0).integers(0, 256, (8, 4, 4, 3), np.uint8)
    summary, keyframes = scan_clip([cv2.resize(picture, size) for picture in noise.repeat(5, axis=0)])
    assert (summary.width, summary.height) == size
    assert keyframes


def test_only_the_middle_of_a_slow_dissolve_goes_unexamined(scan_clip):
    summary, keyframes = scan_clip(join(pan("coffee", 4), pan("astronaut", 4), "dissolve", 2 * FPS))
    last, first = next((a, b) for a, b in pairwise(keyframes) if a.shot != b.shot)
    assert len(summary.shots) == 2
    assert first.time_s - last.time_s < 1


def test_cut_is_found_between_views_that_share_a_horizon(scan_clip):
    clip = pan("astronaut", 1) + pan("coffee", 1)
    streaks = 5 * np.sin(np.arange(75) / 4)[:, None, None]
    for number, picture in enumerate(clip):
        picture[: len(streaks)] = streaks + (230 if number < FPS else 200)
    assert cuts_s(scan_clip(clip)[0]) == pytest.approx([1], abs=0.08)


def test_cut_is_found_where_a_rolling_camera_meets_flickering_light(scan_clip):
    tints = np.random.default_rng(0).uniform(0.6, 1, (2 * FPS, 3))
    rolls = (cv2.getRotationMatrix2D(np.divide(SIZE, 2), 5 * step, 1) for step in range(2 * FPS))
    clip = [
        cv2.warpAffine((picture * tint).astype(np.uint8), roll, SIZE, borderMode=cv2.BORDER_REFLECT)
        for picture, tint, roll in zip(still("coffee", 1) + still("astronaut", 1), tints, rolls, strict=True)
    ]
    assert cuts_s(scan_clip(clip)[0]) == pytest.approx([1], abs=0.15)
