"""Finds strokes that were replaced by others in the same style, as when a word or a digit is changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from resight.models.arrays import Array
from resight.vision.regions.filters import (
    WINDOW,
    correlate,
    detail_of,
    fine_detail,
    local_mean,
    quantiles,
    slopes_of,
    square,
)

MIN_CORRELATION = 0.85
"""Strokes are compared only if the best fifth of the strong detail correlates this well."""
REGION_GAP = 13
"""Pixels within which changes belong to one region."""
NOISE = 12
"""Grey levels that compression changes."""
MIN_STROKE = 70
"""Grey levels between a stroke and its surroundings."""
MIN_CHANGE = 0.25
"""The share of the local contrast by which a changed pixel differs from its neighbours in the other."""
MAX_UNLIKE_CORRELATION = 0.75
"""Around a pixel of another stroke the correlation stays below this, at any shift by one pixel."""
MIN_UNLIKE_SHARE = 0.6
"""A region has other strokes if this share of its changed pixels correlates that poorly."""
MIN_UNLIKE_PIXELS = 6
MAX_CLEAN_RESIDUAL = 0.035
"""The share of their contrast by which the unchanged strokes of a clean copy differ."""
MIN_UNCLEAN_SHARE = 0.02
"""In any other copy, the share of all strokes that must be others, since small faults abound."""
MIN_LONE_CHANGE = 0.15
LONE_FACTOR = 3
"""A lone change is this share of its contrast, and so many times what nearly all other marks differ by."""
MAX_THIN = 0.3
"""The share of a region that thin strokes may take, if it is the outline of a shape."""
MAX_SHIFT = 4
MAX_UNEXPLAINED = 0.4
"""The share of a region's squared difference that may remain after a shift of so many pixels, if bent."""
MIN_ERASED_SHARE = 0.85
"""Where lettering was erased, the share of the changed pixels that were strokes."""
MIN_ERASED_KEPT = 0.15
"""The share of such a region that is as it was, which nothing opaque would leave."""
MIN_ERASED_SPAN = 0.12
"""Its length, as a share of the picture's. A shorter mark, such as a trademark sign, may be left out."""
BLURRED = 0.95
"""The cosine between a change and a blur from which it is that blur."""


@dataclass(frozen=True, slots=True)
class Style:
    """How alike two regions of strokes are, if they are in one style."""

    max_tone_shift: float
    """Tones may shift by this share of their contrast. A sticker or a caption brings tones of its own."""
    slope_ratios: tuple[float, float]
    """The slopes shown, over the reference's, lie in this range. A blur has less, and a caption more."""

    def is_shared(self, ours: Array, theirs: Array, our_slopes: Array, their_slopes: Array) -> bool:
        our_tones, their_tones = (np.quantile(each, np.linspace(0.05, 0.95, 10)) for each in (ours, theirs))
        shift = np.abs(our_tones - their_tones).mean() / max(np.ptp(our_tones), 1)
        ratio = np.linalg.norm(their_slopes) / np.linalg.norm(our_slopes)
        return bool(shift < self.max_tone_shift and self.slope_ratios[0] < ratio < self.slope_ratios[1])


CLEAN_STYLE, _UNCLEAN_STYLE = Style(0.1, (0.75, 2)), Style(0.06, (0.85, 1.2))
BROAD_STYLE = Style(0.25, (0.7, 1.4))
"""A region holds few broad strokes, so its tones vary more from one character to the next."""


def has_other_strokes(ours: Array, theirs: Array, seen: Array, clean_style: Style) -> bool:
    """Whether any region's strokes were replaced by others in the same style, or erased."""
    our_contrast, their_contrast = (
        cv2.morphologyEx(each, cv2.MORPH_GRADIENT, square(WINDOW)) for each in (ours, theirs)
    )
    contrast, inside = (
        np.maximum(our_contrast, their_contrast),
        cv2.erode(seen, square(5), borderValue=0) > 0,
    )
    strokes, lost = inside & (our_contrast > MIN_STROKE), _beyond(ours, theirs)
    changed = inside & (np.maximum(lost, _beyond(theirs, ours)) > NOISE + MIN_CHANGE * contrast)
    if _has_lone_change(ours, theirs, contrast, inside):
        return True
    if not (changed & strokes).any():
        return False
    shifted = (np.roll(theirs, shift, (0, 1)) for shift in product((-1, 0, 1), repeat=2))
    fine = fine_detail(ours)
    correlation = np.max([correlate(fine, fine_detail(each)) for each in shifted], 0)
    unlike = changed & strokes & (correlation < MAX_UNLIKE_CORRELATION)
    erased = changed & strokes & (lost > NOISE + MIN_CHANGE * our_contrast)

    unchanged = strokes & (cv2.dilate(changed.astype(np.uint8), square(REGION_GAP)) == 0)
    residuals = np.abs(ours - theirs)[unchanged] / contrast[unchanged]
    is_clean = len(residuals) > strokes.sum() / 3 and np.median(residuals) <= MAX_CLEAN_RESIDUAL
    style = clean_style if is_clean else _UNCLEAN_STYLE
    slopes = np.abs(slopes_of(ours)), np.abs(slopes_of(theirs))
    other_pixels = 0
    for region in _regions(changed):
        changes = changed[region].sum()
        if unlike[region].sum() < max(MIN_UNLIKE_PIXELS, MIN_UNLIKE_SHARE * changes):
            continue
        in_one_style = style.is_shared(*(each[region] for each in (ours, theirs, *slopes)))
        if (in_one_style and not _is_displaced(ours, theirs, region)) or (
            erased[region].sum() >= MIN_ERASED_SHARE * changes and _shows_backdrop(ours, theirs, region)
        ):
            other_pixels += unlike[region].sum()
    return bool(other_pixels > (0 if is_clean else MIN_UNCLEAN_SHARE * strokes.sum()))


def _has_lone_change(ours: Array, theirs: Array, contrast: Array, inside: Array) -> bool:
    """Whether a spot the size of a small character differs far more than any other part of a close copy."""
    marks = inside & (cv2.morphologyEx(ours, cv2.MORPH_GRADIENT, square(WINDOW)) > MIN_STROKE / 2)
    if not marks.any():
        return False
    error = local_mean(np.abs(ours - theirs), 3) / (contrast + NOISE) * marks
    usual = quantiles(error[marks], 0.98)
    peaks = error > max(MIN_LONE_CHANGE, LONE_FACTOR * usual)
    if not peaks.any():
        return False
    peaks &= correlate(fine_detail(ours), fine_detail(theirs)) < MIN_CORRELATION
    slopes = np.abs(slopes_of(ours)), np.abs(slopes_of(theirs))
    return any(
        np.ptp(region, axis=1).max() < 3 * REGION_GAP
        and CLEAN_STYLE.is_shared(*(each[region] for each in (ours, theirs, *slopes)))
        for region in _regions(peaks)
    )


def _regions(changed: Array) -> Iterator[tuple[Array, ...]]:
    """The rows and columns of each group of changed pixels, with the gaps between them."""
    marks = changed.astype(np.uint8)
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(marks, square(REGION_GAP)))
    closed = cv2.erode(cv2.dilate(marks, square(REGION_GAP)), square(REGION_GAP - 2))
    for label, (x, y, w, h, area) in enumerate(boxes[1:count], start=1):
        box = np.s_[y : y + h, x : x + w]
        own = labels[box] == label
        # A change as small as a digit has no style of its own, so it is judged with what lies round it.
        rows, columns = np.nonzero(own if area < (2.5 * REGION_GAP) ** 2 else own & (closed[box] > 0))
        yield rows + y, columns + x


def _is_displaced(ours: Array, theirs: Array, region: tuple[Array, ...]) -> bool:
    """Whether a small shift explains most of a change, as it does for the outline of a bent shape.

    Thin strokes are never tolerated so, since a changed word shifts the rest of its line.
    """
    thin = (cv2.morphologyEx(ours, each, square(WINDOW)) for each in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT))
    if np.mean(np.maximum(*thin)[region] > MIN_STROKE) > MAX_THIN:
        return False
    rows, columns = (each[:: len(each) // 2000 + 1] for each in region)
    padded = np.pad(theirs, MAX_SHIFT, "edge")
    errors = [
        np.mean((padded[rows + down, columns + across] - ours[rows, columns]) ** 2)
        for down, across in product(range(2 * MAX_SHIFT + 1), repeat=2)
    ]
    return bool(min(errors) < MAX_UNEXPLAINED * errors[len(errors) // 2])


def _shows_backdrop(ours: Array, theirs: Array, region: tuple[Array, ...]) -> bool:
    """Whether a line's worth of strokes gave way to what lay behind them, and not to a cover or a blur."""
    change = (theirs - ours)[region]
    short, long = np.sort(np.ptp(region, axis=1))
    if long < max(MIN_ERASED_SPAN * max(ours.shape), 1.5 * short):
        return False
    if np.mean(np.abs(change) < NOISE) < MIN_ERASED_KEPT:
        return False
    blurs = (-detail_of(ours, sigma)[region] for sigma in (1.5, 3, 8))
    return all(each @ change < BLURRED * np.linalg.norm(each) * np.linalg.norm(change) for each in blurs)


def _beyond(first: Array, second: Array) -> Array:
    """How far each pixel of the first lies outside the range of the second's pixels round that place."""
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    return np.maximum(first - cv2.dilate(second, cross), cv2.erode(second, cross) - first)
