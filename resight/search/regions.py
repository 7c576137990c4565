"""Compares two aligned pictures region by region, to tell a copy from a picture that shares a part with it.

A copy may be recompressed, tinted, or in part covered, blurred or out of frame. Two things are not excused:
much of the picture shows something else, or strokes have been replaced by others in the same style, as when
a word, a digit or the modules of a code are changed.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from resight.models.arrays import Array

MAX_SIDE = 640
"""Pixels along the long side at which strokes are compared."""
LAYOUT_SIDE = 112
"""Pixels of the square with the area at which the layout is compared."""
LAYOUT_WINDOW = 9
MIN_SLOPE = 1.0
"""Grey levels a pixel, at that size. A plainer part says nothing: it may have been transparent."""
MIN_AGREEING = 0.4
"""The share of the reference's layout that must be seen to agree."""
MAX_FOREIGN = 0.38
"""The share of it that something else with detail of its own may cover."""
EXACT = 0.93
"""How well the best parts agree in a digital copy. A photograph of a thing agrees less, everywhere."""
BLURS = (0.6, 0.9, 1.3, 1.9, 2.8)
"""The sigmas, in pixels, that are tried to make two pictures equally sharp."""
STROKE_WINDOW = 9
MIN_STROKE = 70
"""Grey levels, of 255, between a stroke and its surroundings."""
MIN_CHANGE = 0.35
"""The share of that contrast by which a changed pixel differs from all its neighbours in the other picture."""
MIN_CHANGED_PIXELS = 6
MAX_TONE_SHIFT = 0.15
"""The share of their contrast by which the tones of strokes in one style may differ."""
MAX_DETAIL_RATIO = 1.5
"""The factor by which the slopes of strokes in one style may differ."""


@dataclass(frozen=True, slots=True)
class _Layout:
    """How the directions of edges agree, at a size where only the larger shapes remain."""

    best: float
    """The agreement, up to 1, of the parts that agree best."""
    agreeing: float
    foreign: float
    """These two are shares of the reference's edges."""


def agrees_throughout(reference: Array, shown: Array, visible: Array | None = None) -> bool:
    """Whether `shown` is the whole of `reference`, but for parts that are covered, blurred or out of frame.

    Both are grey, of one shape, and aligned to within a few pixels. `visible` marks what is in the frame.
    """
    seen = np.ones(reference.shape, np.uint8) if visible is None else visible.astype(np.uint8)
    factor = min(MAX_SIDE / max(reference.shape), 1)
    reference, shown, seen = (_resized(each, factor) for each in (reference, shown, seen))
    reference = cv2.normalize(reference, np.empty(0), 0, 255, cv2.NORM_MINMAX)
    if np.vdot(_detail(reference, 8), _detail(shown, 8) * seen) < 0:
        shown = 255 - shown
    shown, seen = _realigned(reference, shown, seen)
    layout = _layout(reference, shown, seen)
    if layout.agreeing < MIN_AGREEING:
        return False
    if layout.best < EXACT:
        return True
    return layout.foreign <= MAX_FOREIGN and not _has_other_strokes(reference, shown, seen)


def laid_over(reference: Array, frame: Array, transform: Array) -> tuple[Array, Array, Array]:
    """The arguments of `agrees_throughout` for a picture within a frame, at the coarser one's resolution.

    `transform` is 2 × 3, from the reference's pixels to the frame's 0..1.
    """
    warp = transform * np.array(frame.shape[::-1])[:, None]
    growth = float(np.sqrt(abs(np.linalg.det(warp[:, :2]))))
    small = _resized(reference, min(growth, 1))
    if growth > 1:
        frame = _resized(frame, 1 / growth)
        warp = transform * np.array(frame.shape[::-1])[:, None]
    x, y = np.divide(reference.shape[::-1], small.shape[::-1])
    warp = warp @ [[x, 0, x / 2], [0, y, y / 2], [0, 0, 1]] - [0, 0, 0.5]
    size, flags = small.shape[::-1], cv2.WARP_INVERSE_MAP
    shown = cv2.warpAffine(frame, warp, size, None, flags | cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    return small, shown, cv2.warpAffine(np.ones_like(frame), warp, size, None, flags) > 0


def _realigned(reference: Array, shown: Array, seen: Array) -> tuple[Array, Array]:
    """Warp what is shown by the homography that most of the reference's corners follow."""
    ours, theirs = _levelled(reference), _levelled(shown)
    corners = cv2.goodFeaturesToTrack(reference, 150, 0.02, max(np.sqrt(ours.size) / 20, 3), mask=seen)
    if corners is None or len(corners) < 8:
        return shown, seen
    moved, _, _ = cv2.calcOpticalFlowPyrLK(
        ours, theirs, corners, corners.copy(), winSize=(15, 15), maxLevel=2
    )
    warp, _ = cv2.findHomography(corners, moved, cv2.USAC_MAGSAC, 1.0)
    if warp is None:
        return shown, seen
    size, flags = reference.shape[::-1], cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(shown, warp, size, None, flags | cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    fits = [np.vdot(ours - 128.0, each - 128.0) for each in (theirs, _levelled(warped))]
    return (
        (warped, cv2.warpPerspective(seen, warp, size, None, flags)) if fits[1] > fits[0] else (shown, seen)
    )


def _layout(reference: Array, shown: Array, seen: Array) -> _Layout:
    factor = min(LAYOUT_SIDE / np.sqrt(reference.size), 1)
    ours, theirs = (_slopes(_resized(each.astype(np.float32), factor)) for each in (reference, shown))
    edges, in_frame = np.abs(ours) > MIN_SLOPE, _resized(seen, factor) > 0
    judged = edges & in_frame
    if not judged.any():
        return _Layout(best=0, agreeing=float(not edges.any()), foreign=0)
    # Angles are doubled, since an outline is lighter or darker than whatever lies behind it.
    alike = np.cos(2 * np.angle(ours * theirs.conj())) * (np.abs(theirs) > MIN_SLOPE / 4)
    weights = judged * np.minimum(np.abs(ours), 4 * MIN_SLOPE)
    local = _mean(alike * weights, LAYOUT_WINDOW) / (_mean(weights, LAYOUT_WINDOW) + 1e-6)
    best = float(np.quantile(local[judged], 0.9))
    agrees = local > best / 2
    foreign = ~agrees & (_mean(np.abs(theirs) > MIN_SLOPE, LAYOUT_WINDOW) > 0.5)
    total = np.minimum(np.abs(ours), 4 * MIN_SLOPE)[edges].sum()
    return _Layout(best, float(weights[agrees].sum() / total), float(weights[foreign].sum() / total))


def _has_other_strokes(reference: Array, shown: Array, seen: Array) -> bool:
    ours, theirs = _made_alike(reference, shown, seen)
    contrasts = [
        cv2.morphologyEx(each, cv2.MORPH_GRADIENT, _square(STROKE_WINDOW)) for each in (ours, theirs)
    ]
    strokes = (np.minimum(*contrasts) > MIN_STROKE) & (cv2.erode(seen, _square(5), borderValue=0) > 0)
    beyond = np.maximum(_beyond(ours, theirs), _beyond(theirs, ours))
    changed = (strokes & (beyond > MIN_CHANGE * np.maximum(*contrasts))).astype(np.uint8)
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(
        cv2.dilate(changed, _square(STROKE_WINDOW + 4))
    )
    slopes = np.abs(_slopes(ours)), np.abs(_slopes(theirs))
    for label in range(1, count):
        x, y, w, h = boxes[label, :4]
        box = np.s_[y : y + h, x : x + w]
        region = (labels[box] == label) & strokes[box]
        if changed[box][region].sum() >= MIN_CHANGED_PIXELS and _one_style(
            *(each[box][region] for each in (ours, theirs, *slopes))
        ):
            return True
    return False


def _one_style(ours: Array, theirs: Array, our_slopes: Array, their_slopes: Array) -> bool:
    """A sticker or a caption brings tones of its own, and a blur takes the slopes away."""
    our_tones, their_tones = (np.quantile(each, np.linspace(0.05, 0.95, 10)) for each in (ours, theirs))
    shift = np.abs(our_tones - their_tones).mean() / max(np.ptp(our_tones), 1)
    ratio = np.linalg.norm(their_slopes) / np.linalg.norm(our_slopes)
    return bool(shift < MAX_TONE_SHIFT and 1 / MAX_DETAIL_RATIO < ratio < MAX_DETAIL_RATIO)


def _made_alike(reference: Array, shown: Array, seen: Array) -> tuple[Array, Array]:
    """The two pictures equally sharp, and both in the tones of the reference."""
    pairs = [(ours, BLURS[0]) for ours in BLURS] + [(BLURS[0], theirs) for theirs in BLURS[1:3]]
    best = None
    for sigmas in pairs:
        ours, theirs = (_blurred(each, sigma) for each, sigma in zip((reference, shown), sigmas, strict=True))
        first, second = _detail(ours, 2), _detail(theirs, 2)
        powers = _mean(first**2, STROKE_WINDOW), _mean(second**2, STROKE_WINDOW)
        local = _mean(first * second, STROKE_WINDOW) / np.sqrt(powers[0].clip(0) * powers[1].clip(0) + 1e-3)
        strong = (seen > 0) & (powers[0] >= powers[0].mean())
        fit = float(np.quantile(local[strong], 0.7)) if strong.any() else 0
        if best is None or fit > best[0]:
            best = fit, ours, theirs, (local > 0.9) & (seen > 0)
    _, ours, theirs, same = best
    if not same.any():
        return ours, theirs
    levels = np.linspace(0, 1, 33)
    curve = np.interp(np.arange(256), np.quantile(theirs[same], levels), np.quantile(ours[same], levels))
    return ours, curve.astype(np.float32)[theirs.round().astype(np.uint8)]


def _beyond(first: Array, second: Array) -> Array:
    """How far each pixel of the first lies outside the range of the second's pixels round that place."""
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    return np.maximum(first - cv2.dilate(second, cross), cv2.erode(second, cross) - first)


def _levelled(grey: Array) -> Array:
    """Detail at one contrast everywhere, which lighting and tint do not change."""
    detail = _detail(grey, 4)
    return np.asarray((128 + 50 * detail / np.sqrt(_mean(detail**2, 15) + 16)).clip(0, 255), np.uint8)


def _slopes(grey: Array) -> Array:
    return np.asarray(cv2.Sobel(grey, -1, 1, 0, scale=1 / 8) + 1j * cv2.Sobel(grey, -1, 0, 1, scale=1 / 8))


def _detail(grey: Array, sigma: float) -> Array:
    return np.asarray(grey - _blurred(grey, sigma))


def _blurred(grey: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma)


def _mean(values: Array, window: int) -> Array:
    return cv2.blur(values.astype(np.float32), (window, window))


def _resized(picture: Array, factor: float) -> Array:
    size = [max(round(side * factor), 1) for side in picture.shape[::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def _square(side: int) -> Array:
    return np.ones((side, side), np.uint8)
