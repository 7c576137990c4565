from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resight.video.track import Clock, Thinner


def times_s(stamps, may_reset=False):
    clock = Clock(tick_s=0.01, frame_s=0.04, may_reset=may_reset)
    return [clock.time_of(stamp, None) for stamp in stamps]


@settings(derandomize=True)
@given(st.lists(st.none() | st.integers(-(10**6), 10**6), min_size=1), st.booleans())
def test_any_timestamps_give_times_that_rise_from_zero(stamps, may_reset):
    times = times_s(stamps, may_reset)
    assert times[0] == 0
    assert all(a < b for a, b in pairwise(times))


def test_repeated_timestamp_does_not_shift_later_frames():
    assert times_s([0, 4, 4, 12])[-1] == pytest.approx(0.12)


def test_leap_forward_is_a_reset_only_in_formats_that_have_them():
    assert times_s([0, 4, 9000], may_reset=True)[-1] == pytest.approx(0.08)
    assert times_s([0, 4, 9000])[-1] == pytest.approx(90)


@settings(derandomize=True)
@given(st.permutations(range(20)), st.integers(0, 6))
def test_thinning_keeps_both_ends_and_leaves_no_long_gap(order, max_gap):
    thinner = Thinner(max_gap)
    kept = sorted(pts for pts in order if not thinner.may_skip(pts))
    assert (kept[0], kept[-1]) == (0, 19)
    assert all(b - a <= max(max_gap, 1) for a, b in pairwise(kept))


def test_clock_that_restarts_after_a_short_segment_carries_on():
    assert times_s(list(range(0, 40, 4)) * 3)[-1] == pytest.approx(29 * 0.04)


@pytest.mark.parametrize("leap", [8_640_000, -8_640_000])
@pytest.mark.parametrize("leapt", [(0, 0, 1, 1, 1, 1), (0, 1, 0, 1, 0, 1)])
def test_clock_that_leaps_a_day_carries_on(leap, leapt):
    clock = Clock(tick_s=0.01, frame_s=0.04, may_reset=False, max_duration_s=4 * 3600)
    for number, is_after in enumerate(leapt):
        clock.time_of(4 * number + leap * is_after, leap)
    assert clock.end_s == pytest.approx(6 * 0.04)


def test_frame_held_for_two_hours_is_no_leap():
    clock = Clock(tick_s=1, frame_s=0.04, may_reset=False, max_duration_s=4 * 3600)
    assert [clock.time_of(stamp, None) for stamp in (0, 7200, 7201)] == [0, 7200, 7201]


def test_reordered_frames_repeat_no_long_gap():
    assert times_s([0, 300_004, 8, 300_012, 16, 300_020])[-1] == pytest.approx(3000.2)
