"""Chooses and encodes keyframes: both ends of each shot, its pop-ups, and as many as its motion needs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

import cv2
import numpy as np

from resight.video.captions import CaptionWatch
from resight.video.picture import Frame, Pixels
from resight.video.samples import Sample

if TYPE_CHECKING:
    from resight.settings.video import KeyframeSettings


MOTION_STEP_S = 0.1
"""Motion is measured over at least this long. Less costs more, and drowns slow things in noise."""
ROUNDING_S = 0.02
"""Lets a gap that is a hair short count, since the next sample is much further off."""

AMPLE = 0.9
"""While this share of the reserve is left, as in most short videos, nothing is spared."""

NOISE_LEVELS = 10
"""Luma that may change in a pixel where nothing moves."""
MAX_STEADY_LIGHT = 4
"""Mean luma that changes by more between two measurements shows a change of light."""
MIN_AREA = 12
"""A patch of change with fewer thumbnail pixels than this is nothing that a detector would find."""
SIZE_RANGE = (4.0, 40.0)
"""A patch's narrow side, in thumbnail pixels. A moving picture holds things smaller than itself."""

JPEG_QUALITIES = (45, 85)
"""Keyframes have the first quality when the reserve of bytes is empty, and the second when it is full."""
EMPTY_RESERVE_GAP_S = 1.0
"""Keyframes are at least this far apart while the reserve is empty."""


def choose_keyframes(
    shot: Iterator[Sample], settings: KeyframeSettings, allowance: ByteBudget
) -> Iterator[Sample]:
    """Yield the keyframes among one shot's samples."""
    meter = MotionMeter()
    chosen = measured = sample = next(shot)
    yield chosen
    captions = CaptionWatch(chosen)
    held = None  # chosen, unless the shot ends so soon that its last sample does as well
    speed: Callable[[], float] = lambda: 0.0  # noqa: E731
    travel, previous_s = 0.0, sample.time_s
    for sample in shot:
        if sample.time_s - measured.time_s >= MOTION_STEP_S:
            speed, measured = cache(partial(meter.speed, measured, sample)), sample
        if travel < settings.max_travel:  # more would change nothing, so it is not measured
            travel += speed() * (sample.time_s - previous_s)
        previous_s = sample.time_s
        if (missed := captions.missed(sample)) and allowance.left(sample.time_s) > 0:
            yield from filter(None, (held, missed))
            chosen, held = missed, None
        gap_s = sample.time_s - chosen.time_s + ROUNDING_S
        affordable = gap_s >= EMPTY_RESERVE_GAP_S or allowance.left(sample.time_s) > 0
        if sample.is_popup and affordable:
            yield from filter(None, (held, sample))
            chosen, held, travel = sample, None, 0.0
            captions.keep()
            continue
        if gap_s < settings.min_gap_s:
            continue
        if held:
            yield held
            held = None
        if (travel >= settings.max_travel and affordable) or gap_s >= settings.max_gap_s:
            chosen = held = sample
            travel = 0.0
            captions.keep()
    if held or sample is not chosen:
        yield sample


class ByteBudget:
    """A reserve that keyframes draw on and time refills. Quality falls with it, and then their number."""

    def __init__(self, settings: KeyframeSettings) -> None:
        self._settings = settings
        self._full_at_s = 0.0

    def left(self, time_s: float) -> float:
        """The share of the reserve that is left, which is below zero in debt."""
        owed = max(self._full_at_s - time_s, 0) * self._settings.bytes_a_second
        return 1 - owed / self._settings.reserve_bytes

    def jpeg(self, frame: Frame) -> bytes:
        settings = self._settings
        worst, best = JPEG_QUALITIES
        ease = min(max(self.left(frame.time_s) / AMPLE, 0), 1)
        quality = round(worst + (best - worst) * ease**2)
        # Optimised codes save about 2% of the bytes and take three times as long, so they wait for need.
        options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, int(ease < 1)]
        jpeg = cv2.imencode(".jpg", frame.bgr(settings.long_side), options)[1].tobytes()
        self._full_at_s = max(self._full_at_s, frame.time_s) + len(jpeg) / settings.bytes_a_second
        return jpeg


class MotionMeter:
    """Measures how fast things move against their own size, which is what makes them hard to track."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)
        self._flow.setGradientDescentIterations(8)

    def speed(self, first: Sample, second: Sample) -> float:
        return self.travel(first.grey, second.grey) / (second.time_s - first.time_s)

    def travel(self, first: Pixels, second: Pixels) -> float:
        """How many of its own sizes the quickest thing moves between two grey thumbnails."""
        second = _in_light_of(first, second)
        changed = cv2.threshold(cv2.absdiff(first, second), NOISE_LEVELS, 1, cv2.THRESH_BINARY)[1]
        if cv2.countNonZero(changed) < MIN_AREA:
            return 0.0
        # A plain thing changes only at its edges, which closing joins into one patch.
        changed = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        _, patches, statistics, _ = cv2.connectedComponentsWithStats(changed)
        *_, widths, heights, areas = statistics[1:].T
        flow = self._flow.calc(first, second, np.empty(0, np.float32))
        # A moving view breaks into patches that are no things, so its motion is counted apart.
        view = np.median(flow[::8, ::8], axis=(0, 1))
        own = cv2.magnitude(flow[..., 0] - view[0], flow[..., 1] - view[1])
        distances = np.bincount(patches.ravel(), own.ravel())[1:] / areas
        sizes = (areas / np.maximum(widths, heights)).clip(*SIZE_RANGE)
        return float((distances / sizes)[areas >= MIN_AREA].max(initial=0) + np.hypot(*view) / SIZE_RANGE[1])


def _in_light_of(reference: Pixels, grey: Pixels) -> Pixels:
    """Undo a change of the whole picture's light, which would make one patch of all that moves."""
    (mean, spread), (own_mean, own_spread) = (
        np.ravel(cv2.meanStdDev(each)).tolist() for each in (reference, grey)
    )
    if abs(mean - own_mean) <= MAX_STEADY_LIGHT:
        return grey
    gain = (spread + 1) / (own_spread + 1)
    return cv2.addWeighted(grey, gain, grey, 0, mean - gain * own_mean)
