"""Notices a sticker, an inset or a card that appears all at once within a shot."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import cv2
import numpy as np

from resight.video.picture import Pixels
from resight.video.samples import Sample

BLOCK = 4
"""Pixels of a thumbnail that are judged together."""
MIN_CHANGE = 14
"""Mean grey levels by which a block changes when it is covered."""
MIN_BLOCKS = 5
"""Adjoining blocks that must change. They hold a thing that is a tenth of the picture wide."""
MIN_LEAP = 4
"""How many times larger their change is than those just before and after it."""
MIN_LARGE_BLOCKS, MIN_LARGE_LEAP = 16, 2
"""Motion seldom makes so many blocks leap together, so they need only this smaller leap."""
MIN_STILLNESS = 4
"""A block stands still if most blocks change this many times more."""
MIN_STILL_CONTRAST = 30
"""Its contrast must also be this many times its change, since a plain block seems still as it moves."""
NOISE = 0.5
"""Mean grey levels by which a still block changes."""
REACH = 8
"""Pixels within which a thing that has only moved is looked for."""
MAX_CORRELATION = 0.7
BURST, BURST_S = 3, 0.5
"""At most so many pop-ups are marked in so long, which bounds what flickering footage costs."""


def mark_popups(shot: Iterator[Sample]) -> Iterator[Sample]:
    """Pass on one shot's samples, and mark those in which a part of the picture has changed all at once."""
    earlier = before = next(shot)
    yield before
    if (now := next(shot, None)) is None:
        return
    marked_s = deque([-np.inf] * BURST, BURST)
    for after in chain(shot, [None]):
        greys = (each.grey for each in (earlier, before, now, after or now))
        if now.time_s - marked_s[0] >= BURST_S and _pops_up(*greys):
            marked_s.append(now.time_s)
            now = replace(now, is_popup=True)
        yield now
        earlier, before, now = before, now, after or now


def _pops_up(earlier: Pixels, before: Pixels, now: Pixels, after: Pixels) -> bool:
    change = _change(before, now)
    if np.count_nonzero(changed := change > MIN_CHANGE) < MIN_BLOCKS:
        return False
    next_change = _change(now, after)
    # What a single sample shows is gone from the next, which is then like the one before.
    motion = np.maximum(_change(earlier, before), np.minimum(next_change, _change(before, after)))
    # Something that moves changes the blocks beside those that it changed in the last step.
    motion = np.maximum(motion, cv2.blur(motion, (3, 3)))
    # Fast motion hides the leap, but then an overlay is all that stands still.
    square = np.ones((3, 3), np.uint8)
    contrast = _change(cv2.dilate(now, square), cv2.erode(now, square))
    still = (MIN_STILLNESS * next_change < np.median(next_change)) & (
        MIN_STILL_CONTRAST * (next_change + NOISE) < contrast
    )
    boxes = chain(
        _boxes(changed & (change > MIN_LEAP * motion), MIN_BLOCKS),
        _boxes(changed & (change > MIN_LARGE_LEAP * motion), MIN_LARGE_BLOCKS),
        _boxes(changed & still, MIN_BLOCKS),
    )
    return any(_is_new(now, before, *box) for box in boxes)


def _boxes(blocks: Pixels, min_count: int) -> Iterator[list[int]]:
    """The box, in pixels, of each group of at least so many adjoining blocks."""
    if np.count_nonzero(blocks) >= min_count:
        groups = cv2.connectedComponentsWithStats(blocks.astype(np.uint8))[2][1:]
        yield from (groups[groups[:, cv2.CC_STAT_AREA] >= min_count, :4] * BLOCK).tolist()


def _is_new(now: Pixels, before: Pixels, x: int, y: int, width: int, height: int) -> bool:
    """Whether a box shows what was nowhere near it. A jerk or a repeated frame makes a leap too."""
    shown = now[y : y + height, x : x + width]
    around = before[max(0, y - REACH) : y + height + REACH, max(0, x - REACH) : x + width + REACH]
    return bool(cv2.matchTemplate(around, shown, cv2.TM_CCOEFF_NORMED).max() < MAX_CORRELATION)


def _change(first: Pixels, second: Pixels) -> Pixels:
    difference = cv2.absdiff(first, second)
    means = cv2.resize(difference, None, fx=1 / BLOCK, fy=1 / BLOCK, interpolation=cv2.INTER_AREA)
    return means.astype(np.float32)
