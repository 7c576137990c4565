"""Ways to compare thumbnails: by their colours, and by what they show."""

from functools import lru_cache

import cv2
import numpy as np

from resight.video.picture import Pixels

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


def resemblance(first: Pixels, second: Pixels) -> float:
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
    changes = np.maximum.reduce(cv2.split(cv2.absdiff(first, second)))
    return np.asarray(changes > max(NOISE_LEVELS, SLIGHT_CHANGE * float(np.percentile(changes, 95))))


def detail(yuv: Pixels) -> Pixels:
    """Luma, less its local mean."""
    luma = yuv[..., 0].astype(np.float32)
    return luma - cv2.blur(luma, (5, 5))
