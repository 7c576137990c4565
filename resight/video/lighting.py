"""Finds where the whole picture's light changes: flashes, which end no shot, and fades, which do."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from resight.video import likeness
from resight.video.picture import Pixels

if TYPE_CHECKING:
    from resight.settings.video import ShotSettings

MAX_CONTRARY = 0.12
"""Share of the pixels that motion may turn against a flash. More means another picture."""
MAX_LEAD_IN = 0.3
"""The step before a flash, against its first. A fade's steps are all alike."""
FLASH_REMAINDER = 0.15
"""A flash is over when this share of its light is left."""
BLANK_CONTRAST = 3.0
"""Standard deviation of luma under which a picture shows nothing."""
MIN_INSERT_CONTRAST = 15.0
"""Standard deviation of luma that another picture has, and that a flash seldom leaves."""
MIN_FADE_RATE = 0.35
"""Share of its contrast that a fading picture loses in a second."""


def find_flashes(times_s: NDArray[np.float64], pictures: Pixels, settings: ShotSettings) -> NDArray[np.bool_]:
    """Mark the samples in which the light leaps up or down, and soon returns."""
    luma = pictures[..., 0]
    light = luma.mean((1, 2))
    steps = np.diff(light, prepend=light[0])
    flashes = np.zeros(len(light), bool)
    for start in np.flatnonzero(np.abs(steps) > settings.min_flash_rise).tolist():
        sign = np.sign(steps[start])
        is_sudden = steps[start - 1] / steps[start] < MAX_LEAD_IN
        if not is_sudden or flashes[start - 1] or flashes[start]:
            continue
        stop = np.searchsorted(times_s, times_s[start] + settings.max_flash_s, "right")
        excess = sign * (light[start:stop] - light[start - 1])
        over = np.flatnonzero(excess < FLASH_REMAINDER * np.maximum.accumulate(excess))
        contrary = sign * (luma[start].astype(np.int16) - luma[start - 1]) < -settings.min_flash_rise
        is_flash = len(over) and contrary.mean() < MAX_CONTRARY
        if is_flash and not shows_another_picture(pictures[start], pictures[start - 1], settings):
            flashes[start : start + over[0]] = True
    return flashes


def shows_another_picture(picture: Pixels, beside: Pixels, settings: ShotSettings) -> bool:
    """Whether a thumbnail shows shapes of its own, and not those of its neighbour in another light."""
    return (
        picture[..., 0].std() > MIN_INSERT_CONTRAST
        and likeness.resemblance(*likeness.without_bars(np.stack([picture, beside])))
        < settings.max_resemblance
    )


def find_fades(
    times_s: NDArray[np.float64], pictures: Pixels, settings: ShotSettings
) -> Iterator[tuple[int, int]]:
    """Yield the clean samples on either side of each fade through a flat colour.

    A fade at the very start or end has its missing side just outside the samples.
    """
    contrast = np.maximum(pictures[..., 0].std((1, 2), dtype=np.float32), BLANK_CONTRAST)
    rates = np.diff(np.log(contrast)) / np.diff(times_s)
    reach_s, end = settings.max_transition_s / 2, len(contrast) - 1
    for first, last in _troughs(contrast):
        before, after = first, last
        while (
            before > 0 and rates[before - 1] < -MIN_FADE_RATE and times_s[first] - times_s[before] < reach_s
        ):
            before -= 1
        while after < end and rates[after] > MIN_FADE_RATE and times_s[after] - times_s[last] < reach_s:
            after += 1
        sides = [contrast[side] for side, exists in [(before, first > 0), (after, last < end)] if exists]
        is_deep = contrast[first] < settings.max_fade_contrast * min(sides, default=0)
        if is_deep and times_s[min(last + 1, end)] - times_s[first] <= settings.max_blank_s:
            yield before if first > 0 else -1, after if last < end else end + 1


def _troughs(values: Pixels) -> list[tuple[int, int]]:
    """The first and last index of each local minimum, however wide."""
    slopes = np.diff(values, prepend=np.inf, append=np.inf)
    bends = np.flatnonzero(slopes).tolist()
    return [(down, up - 1) for down, up in pairwise(bends) if slopes[down] < 0 < slopes[up]]
