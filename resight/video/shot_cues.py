"""Cues that tell an edit from motion in a stack of thumbnails: colours, shapes, blends, flashes and fades.

`shots` weighs them to find the transitions.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from resight.video.picture import Pixels

if TYPE_CHECKING:
    from resight.settings.video import ShotSettings


BINS = (8, 10, 10)
RANGES = (0, 256, 68, 188, 68, 188)
"""Real pictures use only the middle of the two chroma axes."""
_CLAMP = np.arange(256)[None, :, None].clip(RANGES[::2], np.subtract(RANGES[1::2], 1)).astype(np.uint8)
BAR_SPREAD = 12
"""Levels of luma by which compression roughens a flat bar."""
NOISE_LEVELS = 6
SLIGHT_CHANGE = 0.12
"""A pixel counts as unchanged up to this share of what the most changed ones do."""
MIN_CHANGED = 0.3
"""Share of the pixels that another scene changes. A caption or an inset that pops up changes fewer."""
BLOCK = 12
REACH = 10
"""How far a block is looked for, in pixels: a sixth of the picture's long side."""

FLOW_SIZE = (48, 48)
MIN_SHIFT_CONFIDENCE = 0.25
"""Unrelated pictures reach about two thirds of this in phase correlation."""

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

MIN_FLASH_RISE = 12
"""A flash adds or takes away at least this many levels of mean luma at once."""
MAX_FADE_CONTRAST = 0.3
"""A fade's faintest frame keeps at most this share of the contrast. A passing shadow keeps more."""
SAME_SCENE_SIMILARITY = 0.42
"""Two pictures with at least this `block_similarity` show one scene, perhaps in another light."""


def _colour_histogram(yuv: Pixels) -> Pixels:
    """Square roots of the colours' shares in each quarter of the picture, as one unit vector."""
    dithered = cv2.add(yuv, _dither(yuv.shape), dtype=cv2.CV_8U)
    dithered = cv2.LUT(dithered, _CLAMP)
    height, width = yuv.shape[0] // 2, yuv.shape[1] // 2
    quarters = [dithered[y : y + height, x : x + width] for y in (0, height) for x in (0, width)]
    counts = np.concatenate([cv2.calcHist([q], [0, 1, 2], None, BINS, RANGES) for q in quarters], axis=None)
    return np.asarray(np.sqrt(counts / counts.sum()))


def colour_distances(stack: Pixels) -> Pixels:
    """Hellinger distance, in 0..1, between the colour histograms of every two pictures."""
    histograms = np.stack([_colour_histogram(picture) for picture in stack])
    return np.asarray(np.sqrt(np.maximum(1 - histograms @ histograms.T, 0)))


@lru_cache(maxsize=4)
def _dither(shape: tuple[int, ...]) -> Pixels:
    """Fixed noise, one bin wide, so that a flat colour crosses from bin to bin by degrees."""
    widths = np.diff(RANGES)[::2] / BINS
    return np.asarray((np.random.default_rng(0).uniform(-0.5, 0.5, shape) * widths).round(), np.int8)


def without_bars(stack: Pixels) -> Pixels:
    """Cut off the margins that keep one flat shade through all the pictures."""
    high, low = stack[..., 0].max(0), stack[..., 0].min(0)
    rows = np.flatnonzero(high.max(1) - low.min(1) > BAR_SPREAD)
    columns = np.flatnonzero(high.max(0) - low.min(0) > BAR_SPREAD)
    if min(len(rows), len(columns)) < BLOCK + 2:
        return stack
    return stack[:, rows[0] + 1 : rows[-1], columns[0] + 1 : columns[-1]]


def block_similarity(first: Pixels, second: Pixels) -> float:
    """How well the parts of one picture are found in the other, nearby and in any light. At most 1.

    Parts count by how much they changed, so that logos and captions which outlast a cut do not hide it.
    """
    changed = changed_pixels(first, second)
    if changed.mean() < MIN_CHANGED:
        return 1.0
    a, b = detail(first) * changed, detail(second) * changed
    if cv2.norm(a) < cv2.norm(b):
        a, b = b, a
    height, width = a.shape
    scores, weights = [], []
    for y in np.linspace(0, height - BLOCK, round(height / BLOCK)).astype(int):
        for x in np.linspace(0, width - BLOCK, round(width / BLOCK)).astype(int):
            block = np.s_[y : y + BLOCK, x : x + BLOCK]
            if cv2.norm(a[block]) > BLOCK:  # more than a level of detail in each pixel
                around = b[max(0, y - REACH) : y + BLOCK + REACH, max(0, x - REACH) : x + BLOCK + REACH]
                scores.append(cv2.matchTemplate(around, a[block], cv2.TM_CCOEFF_NORMED).max())
                weights.append(cv2.norm(first[block], second[block], cv2.NORM_L1) + 1)
    return float(np.average(scores, weights=weights)) if scores else 0.0


def changed_pixels(first: Pixels, second: Pixels) -> Pixels:
    """Mark the pixels that differ between two thumbnails by more than noise does."""
    changes = np.maximum.reduce(cv2.split(cv2.absdiff(first, second)))
    return np.asarray(changes > max(NOISE_LEVELS, SLIGHT_CHANGE * float(np.percentile(changes, 95))))


def detail(yuv: Pixels) -> Pixels:
    """Luma, less its local mean."""
    luma = yuv[..., 0].astype(np.float32)
    return luma - cv2.blur(luma, (5, 5))


def blend_error(stack: Pixels) -> float:
    """How far the pictures stray from lying, pixel by pixel, between the first and the last.

    Near 0 in a dissolve or a wipe of any shape, and near 1 when things move.
    """
    small = np.stack(
        [cv2.resize(each, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA) for each in stack]
    )
    first, last = small[0], small[-1]
    ways = [cv2.norm(first, via, cv2.NORM_L1) + cv2.norm(via, last, cv2.NORM_L1) for via in _middle(small)]
    return float(np.mean(ways) / max(cv2.norm(first, last, cv2.NORM_L1), 1) - 1)


def replaced(stack: Pixels) -> float:
    """The share of the change from first to last that is left when each point is followed as it moves."""
    pictures = [cv2.resize(picture, FLOW_SIZE) for picture in stack]
    change: Pixels = np.zeros(pictures[0].shape, np.float32)
    carries = _carries([picture[..., 0].copy() for picture in pictures])
    for (old, new), carry in zip(pairwise(pictures), carries, strict=True):
        change = carry(change - old) + new
    return float(np.abs(change).sum() / max(cv2.norm(pictures[0], pictures[-1], cv2.NORM_L1), 1))


def surviving_shapes(stack: Pixels) -> float:
    """How well the first picture's shapes, followed as they move, fit the last one's, in any light.

    Near 0 where another scene takes over, and far higher where only light and colour change.
    """
    stack = np.stack([cv2.resize(picture, FLOW_SIZE) for picture in stack])
    shapes = [_shapes(picture) for picture in stack]
    carried = shapes[0]
    for carry in _carries([cv2.convertScaleAbs(each, alpha=50, beta=128) for each in shapes]):
        carried = carry(carried)
    # Captions and logos outlast a real transition too.
    changed = changed_pixels(stack[0], stack[-1])
    first, last = carried * changed, shapes[-1] * changed
    return float(np.vdot(first, last) / max(cv2.norm(first) * cv2.norm(last), 1e-6))


def _shapes(yuv: Pixels) -> Pixels:
    """Detail, at the same contrast everywhere."""
    fine = detail(yuv)
    return np.asarray(fine / np.sqrt(cv2.blur(fine * fine, (9, 9)).clip(0) + 1))


def _carries(greys: Sequence[Pixels]) -> Iterator[Callable[[Pixels], Pixels]]:
    """For each step, what moves anything that lies on one picture to where it is in the next."""
    optical_flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    optical_flow.setFinestScale(0)
    grid = np.indices(FLOW_SIZE, np.float32).T.copy()
    for old, new in pairwise(greys):
        origins = grid + optical_flow.calc(new, old, np.empty(0, np.float32))
        yield partial(
            cv2.remap,
            map1=origins,
            map2=None,
            interpolation=cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )


def camera_travel(stack: Pixels) -> float:
    """How many widths or heights the whole picture moves. A slide moves it by one."""
    shift = np.zeros(2)
    for old, new in pairwise(detail(picture) for picture in stack):
        step, confidence = cv2.phaseCorrelate(old, new)
        if confidence > MIN_SHIFT_CONFIDENCE:
            shift += step
    return float(np.abs(shift / stack.shape[2:0:-1]).max())


def least_detail(stack: Pixels) -> float:
    """The least detail in the pictures, against that at the ends. Blending two scenes halves it."""
    # Captions that stay put would count as detail, and so would their surroundings.
    changed = cv2.erode(changed_pixels(stack[0], stack[-1]).view(np.uint8), np.ones((3, 3), np.uint8))
    energy = np.array([cv2.norm(detail(picture) * changed, cv2.NORM_L2SQR) for picture in stack]) + 1
    # A dissolve's brightness runs straight from end to end. Light that dips below that line hides detail too.
    light = stack[..., 0].mean((1, 2)) + 1
    energy *= np.maximum(np.linspace(light[0], light[-1], len(light)) / light, 1) ** 2
    return float((energy / np.linspace(energy[0], energy[-1], len(energy))).min())


def seam(stack: Pixels) -> float:
    """How clearly a straight edge sweeps across the pictures, as in a slide: the share of its length seen."""
    ridges = [_ridges(pictures) for pictures in (stack, stack.swapaxes(1, 2))]
    return max(_sweep(along) for ridge in ridges for along in (ridge, ridge[:, ::-1]))


def _ridges(stack: Pixels) -> Pixels:
    """For each picture and column, the share of the rows with an edge there that does not stay there."""
    step = np.abs(stack[:, :, 2:].astype(np.int16) - stack[:, :, :-2])
    step = step[..., 0] + step[..., 1] + step[..., 2]
    shares = (step[..., 2:-2] > 1.5 * np.maximum(step[..., :-4], step[..., 4:]) + 6).mean(1)
    return np.asarray(np.maximum(shares - np.median(shares, axis=0), 0))


def _sweep(ridges: Pixels) -> float:
    """The mean strength along the best path that keeps moving to the right."""
    stride = max(1, ridges.shape[1] // (3 * len(ridges)))
    middle = _middle(ridges)
    best = middle[0]
    for ridge in middle[1:]:
        best = ridge + np.concatenate([np.zeros(stride), np.maximum.accumulate(best)[:-stride]])
    return float(best.max() / len(middle))


def _middle(stack: Pixels) -> Pixels:
    """The middle half of a span, where a transition is surely under way."""
    margin = max(1, len(stack) // 4)
    return stack[margin:-margin]


def find_flashes(times_s: NDArray[np.float64], pictures: Pixels, settings: ShotSettings) -> NDArray[np.bool_]:
    """Mark the samples in which the light leaps up or down, and soon returns."""
    luma = pictures[..., 0]
    light = luma.mean((1, 2))
    steps = np.diff(light, prepend=light[0])
    flashes = np.zeros(len(light), bool)
    for start in np.flatnonzero(np.abs(steps) > MIN_FLASH_RISE).tolist():
        sign = np.sign(steps[start])
        is_sudden = steps[start - 1] / steps[start] < MAX_LEAD_IN
        if not is_sudden or flashes[start - 1] or flashes[start]:
            continue
        stop = np.searchsorted(times_s, times_s[start] + settings.max_flash_s, "right")
        excess = sign * (light[start:stop] - light[start - 1])
        over = np.flatnonzero(excess < FLASH_REMAINDER * np.maximum.accumulate(excess))
        contrary = sign * (luma[start].astype(np.int16) - luma[start - 1]) < -MIN_FLASH_RISE
        is_flash = len(over) and contrary.mean() < MAX_CONTRARY
        if is_flash and not shows_another_picture(pictures[start], pictures[start - 1]):
            flashes[start : start + over[0]] = True
    return flashes


def shows_another_picture(picture: Pixels, beside: Pixels) -> bool:
    """Whether a thumbnail shows shapes of its own, and not those of its neighbour in another light."""
    return (
        picture[..., 0].std() > MIN_INSERT_CONTRAST
        and block_similarity(*without_bars(np.stack([picture, beside]))) < SAME_SCENE_SIMILARITY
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
        is_deep = contrast[first] < MAX_FADE_CONTRAST * min(sides, default=0)
        if is_deep and times_s[min(last + 1, end)] - times_s[first] <= settings.max_blank_s:
            yield before if first > 0 else -1, after if last < end else end + 1


def _troughs(values: Pixels) -> list[tuple[int, int]]:
    """The first and last index of each local minimum, however wide."""
    slopes = np.diff(values, prepend=np.inf, append=np.inf)
    bends = np.flatnonzero(slopes).tolist()
    return [(down, up - 1) for down, up in pairwise(bends) if slopes[down] < 0 < slopes[up]]
