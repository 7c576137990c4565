"""Chooses keyframes: both ends of each shot, its pop-ups, and as many more as its motion calls for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from resight.video.allowance import Allowance
from resight.video.motion import MotionMeter
from resight.video.samples import Sample

if TYPE_CHECKING:
    from resight.settings.video import KeyframeSettings

MOTION_STEP_S = 0.1
"""Motion is measured over at least this long. Less costs more, and drowns slow things in noise."""
ROUNDING_S = 0.02
"""Lets a gap that is a hair short count, since the next sample is much further off."""


def choose_keyframes(
    shot: Iterator[Sample], settings: KeyframeSettings, allowance: Allowance
) -> Iterator[Sample]:
    """Yield the keyframes among one shot's samples."""
    meter = MotionMeter()
    chosen = measured = sample = next(shot)
    yield chosen
    held = None  # chosen, unless the shot ends so soon that its last sample does as well
    speed, travel, previous_s = 0.0, 0.0, sample.time_s
    for sample in shot:
        if (step_s := sample.time_s - measured.time_s) >= MOTION_STEP_S:
            speed, measured = meter.travel(measured.grey, sample.grey) / step_s, sample
        travel += speed * (sample.time_s - previous_s)
        previous_s = sample.time_s
        gap_s = sample.time_s - chosen.time_s + ROUNDING_S
        affordable = gap_s >= settings.thrifty_gap_s or allowance.left(sample.time_s) > 0
        if sample.is_popup and affordable:
            yield from filter(None, (held, sample))
            chosen, held, travel = sample, None, 0.0
            continue
        if gap_s < settings.min_gap_s:
            continue
        if held:
            yield held
            held = None
        if (travel >= settings.max_travel and affordable) or gap_s >= settings.max_gap_s:
            chosen = held = sample
            travel = 0.0
    if held or sample is not chosen:
        yield sample
