"""Measures how far a filter has turned a shot's hues, so that later stages can turn them back."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from resight.video.picture import Pixels
from resight.video.samples import Sample

MIN_COHERENCE = 0.6
"""The colour patterns of two samples must correlate this well, at some angle, to be compared."""
MIN_STEP = 8
"""A turn of fewer degrees may be noise. It is left to grow against the same earlier sample."""
MIN_ROTATION = 25
"""A total of fewer degrees is not reported, so that ordinary footage is left as it is."""
REST_S = 1.0
"""Hues that have not turned for this long are at rest."""
FORGETTING_RATE = 20
"""At rest, this many degrees are forgotten each second, so that a mistake does not last."""


def mark_hue_rotations(shot: Iterable[Sample]) -> Iterator[Sample]:
    """Pass on one shot's samples, each with the angle by which its hues have turned since the first."""
    reference, angle, rotated_s, previous_s = None, 0.0, 0.0, 0.0
    for sample in shot:
        chroma = _chroma(sample.yuv)
        step = None if reference is None else _rotation(reference, chroma)
        if step != 0:
            reference = chroma
        if step:
            angle, rotated_s = math.remainder(angle + step, 360), sample.time_s
        elif sample.time_s - rotated_s > REST_S:
            angle = math.copysign(max(abs(angle) - FORGETTING_RATE * (sample.time_s - previous_s), 0), angle)
        previous_s = sample.time_s
        yield replace(sample, hue_rotation=angle) if abs(angle) >= MIN_ROTATION else sample


def _chroma(yuv: Pixels) -> Pixels:
    """Return each colour as a complex number whose angle is its hue, too coarsely for motion to matter."""
    coarse = cv2.resize(yuv, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return np.asarray((coarse[..., 1:].astype(np.float32) - 128).view(np.complex64).ravel())


def _rotation(before: Pixels, after: Pixels) -> float | None:
    """Return the degrees by which hues have turned, or None if the pictures differ too much to tell.

    A tint shifts all colours one way, and a filter turns the differences between them too.
    """
    first, second = before - before.mean(), after - after.mean()
    overall, pattern = np.vdot(before, after), np.vdot(first, second)
    if abs(pattern) <= MIN_COHERENCE * np.linalg.norm(first) * np.linalg.norm(second):
        return None
    angle, disagreement = np.angle([overall, pattern * overall.conjugate()], deg=True).tolist()
    return float(angle) if abs(angle) > max(MIN_STEP, 2 * abs(disagreement)) else 0.0
