"""Finds a picture's lines of lettering, and says whether another picture has the same words there."""

import cv2
import numpy as np

from resight.models.arrays import Array
from resight.vision.regions.filters import WINDOW, fine_detail, local_mean, slopes_of, square
from resight.vision.regions.strokes import MIN_STROKE

MIN_LETTERING_EDGES = 1.2
MIN_LETTERING_SPREAD = 0.3
"""A window of lettering is crossed by so many edges, and its deviation is this share of its contrast."""
MIN_LETTERING_AREA = 0.01
MIN_LETTERING_CORRELATION = 0.6
MIN_LETTERING_SEEN = 0.15
"""Where lettering takes that share of the reference, this share of it must correlate so well."""

MIN_PASSAGE_AREA = 0.004
"""Lines that lie together are a passage, if they take this share of the picture."""
MAX_REWORDED = 0.5
"""This share of a passage may be erased or rewritten. Outlines and stickers make some of it seem so."""
MAX_ERASED_INK, MAX_ERASED_POWER = 0.3, 0.15
"""Erasing leaves at most these shares of the ink, and of its mean square. A blur leaves all the ink."""
MAX_REWRITTEN_CORRELATION = 0.7
REWRITTEN_INK, REWRITTEN_POWER = (0.2, 2), (0.25, 4)
"""Other words have between these multiples of the ink, and of the fine detail. A cover has other tones."""


def lacks_lettering(reference: Array, correlation: Array, seen: Array) -> bool:
    """Whether the reference has lettering or a code, and little of it agrees."""
    lines, agrees = _lines(reference), (correlation > MIN_LETTERING_CORRELATION) & (seen > 0)
    return bool(lines.mean() >= MIN_LETTERING_AREA and agrees[lines].mean() < MIN_LETTERING_SEEN)


def is_reworded(original: Array, ours: Array, theirs: Array, correlation: Array, seen: Array) -> bool:
    """Whether much of any passage was erased or rewritten, however long its new words are.

    `ours` is the original at the other picture's size, where lettering may be too small to find.
    """
    if not (lines := _lines(original)).any():
        return False
    side, size = _letter_side(original), ours.shape[::-1]
    ground = cv2.resize(cv2.medianBlur(original, 2 * side + 1), size, interpolation=cv2.INTER_AREA)
    our_ink, their_ink = ours - ground, theirs - ground
    window = max(3, round(side * size[0] / original.shape[1]))
    our_mean, their_mean = (local_mean(each, window) for each in (our_ink, their_ink))
    ink = their_mean * our_mean / (our_mean**2 + 1)
    power = fine_detail(theirs).power / (fine_detail(ours).power + 1)
    erased = (np.abs(ink) < MAX_ERASED_INK) & (
        local_mean(their_ink**2, window) < MAX_ERASED_POWER * local_mean(our_ink**2, window)
    )
    rewritten = (
        (correlation < MAX_REWRITTEN_CORRELATION)
        & _within(ink, REWRITTEN_INK)
        & _within(power, REWRITTEN_POWER)
    )

    _, passages = cv2.connectedComponents(cv2.dilate(lines.view(np.uint8), square(side)), ltype=cv2.CV_16U)
    passages = cv2.resize(passages * lines, size, interpolation=cv2.INTER_NEAREST_EXACT).ravel()
    areas = np.bincount(passages)[1:]
    lost = np.bincount(passages, ((erased | rewritten) & (seen > 0)).ravel())[1:]
    return bool(((areas > MIN_PASSAGE_AREA * ours.size) & (lost > MAX_REWORDED * areas)).any())


def _lines(picture: Array) -> Array:
    """Mark the pixels that lie in a row of dense, contrasting strokes."""
    side, grey = _letter_side(picture), picture.astype(np.float32)
    contrast = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, square(side))
    spread = np.sqrt((local_mean(grey**2, side) - local_mean(grey, side) ** 2).clip(0))
    dense = local_mean(np.abs(slopes_of(grey)), side) * side > MIN_LETTERING_EDGES * contrast
    marks = (contrast > 2 * MIN_STROKE) & (spread > MIN_LETTERING_SPREAD * contrast) & dense
    return np.asarray(cv2.blur(marks.astype(np.float32), (5 * side, side // 2)) > 0.7)


def _letter_side(picture: Array) -> int:
    return max(round(np.sqrt(picture.size) / 32), WINDOW)


def _within(values: Array, bounds: tuple[float, float]) -> Array:
    return (values > bounds[0]) & (values < bounds[1])
