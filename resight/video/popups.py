"""Finds the moments at which something is laid over a shot, or taken off it: a sticker, an inset, a card."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from resight.video.picture import Pixels
from resight.video.samples import Sample

BLOCK = 4
"""Pixels of a thumbnail that are judged together."""
MIN_CHANGE = 14
"""Mean grey levels by which a block changes when it is covered."""
MIN_LEAP = 4
"""How many times larger that change is than those just before and after it."""
MIN_BLOCKS = 5
"""Adjoining blocks that must change. They hold a thing that is a tenth of the picture wide."""
REACH = 8
"""Pixels within which a thing that has only moved is looked for."""
MAX_CORRELATION = 0.7
MIN_GAP_S = 0.25
"""Between two pop-ups, which bounds what flickering footage costs."""


def mark_popups(shot: Iterable[Sample]) -> Iterator[Sample]:
    """Pass on one shot's samples, and mark those in which a part of the picture has changed all at once."""
    window: list[Sample] = []
    last_s = -MIN_GAP_S
    for sample in shot:
        window = [*window[-3:], sample]
        if len(window) == 1:
            continue
        now = window[-2]
        if (
            len(window) == 4
            and now.time_s - last_s >= MIN_GAP_S
            and _pops_up(*(each.grey for each in window))
        ):
            now, last_s = replace(now, is_popup=True), now.time_s
        yield now
    yield window[-1]


def _pops_up(earlier: Pixels, before: Pixels, now: Pixels, after: Pixels) -> bool:
    change = _change(before, now)
    if np.count_nonzero(change > MIN_CHANGE) < MIN_BLOCKS:
        return False
    # What a single sample shows is gone from the next, which is then like the one before.
    motion = np.maximum(_change(earlier, before), np.minimum(_change(now, after), _change(before, after)))
    # Something that moves changes the blocks beside those that it changed in the last step.
    leaps = (
        (change > MIN_CHANGE) & (change > MIN_LEAP * cv2.blur(motion, (3, 3))) & (change > MIN_LEAP * motion)
    )
    _, _, regions, _ = cv2.connectedComponentsWithStats(leaps.astype(np.uint8))
    boxes = regions[1:][regions[1:, cv2.CC_STAT_AREA] >= MIN_BLOCKS, :4] * BLOCK
    return any(_is_new(now, before, *box) for box in boxes.tolist())


def _is_new(now: Pixels, before: Pixels, x: int, y: int, width: int, height: int) -> bool:
    """Whether a box shows what was nowhere near it. A jerk or a repeated frame makes a leap too."""
    shown = now[y : y + height, x : x + width]
    around = before[max(0, y - REACH) : y + height + REACH, max(0, x - REACH) : x + width + REACH]
    return bool(cv2.matchTemplate(around, shown, cv2.TM_CCOEFF_NORMED).max() < MAX_CORRELATION)


def _change(first: Pixels, second: Pixels) -> Pixels:
    difference = cv2.absdiff(first, second)
    return cv2.resize(difference, None, fx=1 / BLOCK, fy=1 / BLOCK, interpolation=cv2.INTER_AREA).astype(
        np.float32
    )
