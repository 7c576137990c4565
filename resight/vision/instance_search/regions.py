"""Compares two aligned pictures region by region, to tell a copy from a picture that shares a part with it.

A copy may be recompressed, tinted, or in part covered, blurred or out of frame. Three things rule it out:
much of the picture shows something else, nearly all of its lettering is gone, or strokes have been replaced
by others in the same style, as when a word, a digit or the modules of a code are changed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
from numpy.typing import ArrayLike

from resight.models.arrays import Array

MAX_SIDE = 640
"""Pixels along the long side at which strokes are compared."""
CORNERS, MIN_CORNERS = 200, 8

LAYOUT_SIDE = 112
"""Pixels of the square with the area at which the larger shapes are compared."""
MIN_SLOPE = 1.0
"""Grey levels a pixel, at that size. A plainer part says little: it may have been transparent."""
MIN_ALIKE = 0.35
"""The mean cosine between the edges in a window that agrees."""
MIN_AGREEING = 0.28
MIN_AGREEING_BESIDE_EXACT = 0.42
"""The shares of the reference's edges that must agree: always, and if a part of it agrees exactly.

A photograph of a thing differs a little everywhere, and a shared caption agrees exactly but alone.
"""
MAX_FOREIGN = 0.45
"""Beside an exact part, the share of them in whose place other edges may lie."""
EXACT = 0.95
"""The correlation that a twentieth of the strong detail reaches, if a part agrees exactly."""
MAX_FILLED = 0.3
"""The share of the reference that may be bare where the other picture has a scene."""

MIN_LETTERING_EDGES = 1.2
MIN_LETTERING_SPREAD = 0.3
"""A window of lettering is crossed by so many edges, and its deviation is this share of its contrast."""
MIN_LETTERING_AREA = 0.01
MIN_LETTERING_CORRELATION = 0.6
MIN_LETTERING_SEEN = 0.15
"""Where lettering takes that share of the reference, this share of it must correlate so well."""

PRISTINE = 0.99
"""The correlation of the best fifth of the strong detail, in a copy that has lost next to nothing."""
MAX_GRAPHIC_SLOPE = 0.1
"""Grey levels a pixel, over half of a drawing. A photograph has more."""
BLURS = (0.6, 0.9, 1.3, 1.9, 2.8)
"""The sigmas, in pixels, that are tried to make two pictures equally sharp."""
MIN_DETAIL = 2
"""Grey levels of fine detail, below which noise outweighs it."""
MIN_CORRELATION = 0.85
"""Strokes are compared only if the best fifth of the strong detail correlates this well."""
WINDOW = 9
"""Pixels within which a stroke meets its surroundings."""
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
class _Style:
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


_CLEAN_STYLE, _UNCLEAN_STYLE = _Style(0.1, (0.75, 2)), _Style(0.06, (0.85, 1.2))
_BROAD_STYLE = _Style(0.25, (0.7, 1.4))
"""A region holds few broad strokes, so its tones vary more from one character to the next."""


@dataclass(frozen=True, slots=True)
class _FineDetail:
    picture: Array
    detail: Array
    power: Array
    """The mean square of the detail, in the window around each pixel."""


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
    agreeing, foreign = _layout_shares(reference, shown, seen)
    if agreeing < MIN_AGREEING:
        return False
    power = _fine(reference).power
    if not (strong := (seen > 0) & (power > max(np.median(power), MIN_DETAIL**2))).any():
        return True
    ours, theirs, correlation = _equally_sharp(reference, shown, strong)
    best_fifth, best_twentieth = _quantiles(correlation[strong], (0.8, 0.95))
    if best_twentieth >= EXACT and (
        agreeing < MIN_AGREEING_BESIDE_EXACT
        or foreign > MAX_FOREIGN
        or _lacks_lettering(reference, (correlation > MIN_LETTERING_CORRELATION) & (seen > 0))
    ):
        return False
    if best_fifth < MIN_CORRELATION:
        return True
    theirs = _in_tones_of(ours, theirs, (correlation >= MIN_CORRELATION) & (seen > 0))
    if _has_other_strokes(ours, theirs, seen, _CLEAN_STYLE):
        return False
    if best_fifth < PRISTINE or np.median(np.abs(_slopes(ours))) > MAX_GRAPHIC_SLOPE:
        return True
    # Strokes that are broader than the window become ordinary ones in a smaller picture.
    factor = LAYOUT_SIDE / np.sqrt(ours.size)
    ours, theirs, seen = (_resized(each, factor) for each in (ours, theirs, seen))
    return bool(factor > 0.5 or not _has_other_strokes(ours, theirs, seen, _BROAD_STYLE))


def warp_onto_reference(reference: Array, frame: Array, transform: Array) -> tuple[Array, Array, Array]:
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
    corners = cv2.goodFeaturesToTrack(ours, CORNERS, 0.05, max(np.sqrt(ours.size) / 20, 3), mask=seen)
    if corners is None or len(corners) < MIN_CORNERS:
        return shown, seen
    # A pyramid reaches further, and is sooner led astray by a part that differs.
    tracks = [
        cv2.calcOpticalFlowPyrLK(ours, theirs, corners, corners.copy(), winSize=(15, 15), maxLevel=levels)
        for levels in (0, 1, 2)
    ]
    errors = np.array([np.where(found, error, np.inf).ravel() for _, found, error in tracks])
    moved = np.array([each[0] for each in tracks])[errors.argmin(0), np.arange(len(corners))]
    best = np.argsort(errors.min(0))[: max(len(corners) // 2, MIN_CORNERS)]
    affine, _ = cv2.estimateAffine2D(corners[best], moved[best], ransacReprojThreshold=0.7)
    homography, _ = cv2.findHomography(corners[best], moved[best], cv2.USAC_MAGSAC, 0.7)
    size, flags = reference.shape[::-1], cv2.WARP_INVERSE_MAP
    tried = [(shown, seen)]
    for warp in (None if affine is None else np.vstack([affine, [0, 0, 1]]), homography):
        if warp is not None:
            warped = cv2.warpPerspective(
                shown, warp, size, None, flags | cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
            )
            tried.append((warped, cv2.warpPerspective(seen, warp, size, None, flags)))
    fine = _fine(reference)
    return max(tried, key=lambda each: float(((_correlation(fine, _fine(each[0])).clip(0) ** 2) ** 2).sum()))


def _layout_shares(reference: Array, shown: Array, seen: Array) -> tuple[float, float]:
    """The shares of the edges of the reference's larger shapes that agree, and that gave way to others."""
    factor = min(LAYOUT_SIDE / np.sqrt(reference.size), 1)
    ours, theirs = (_slopes(_resized(each.astype(np.float32), factor)) for each in (reference, shown))
    edges = np.minimum(np.abs(ours), 4 * MIN_SLOPE) * (np.abs(ours) > MIN_SLOPE)
    if not edges.any():
        return 1, 0
    # Angles are doubled, since an outline is lighter or darker than whatever lies behind it.
    alike = np.cos(2 * np.angle(ours * theirs.conj())) * (np.abs(theirs) > MIN_SLOPE / 4)
    judged = edges * (_resized(seen, factor) > 0)
    agrees = _mean(alike * judged, WINDOW) > MIN_ALIKE * _mean(judged, WINDOW)
    bare, detailed = _mean(edges > 0, 2 * WINDOW - 3) < 0.01, _mean(np.abs(theirs) > MIN_SLOPE, WINDOW) > 0.3
    if (bare & detailed).mean() > MAX_FILLED:
        return 0, 1
    return float(judged[agrees].sum() / edges.sum()), float(judged[~agrees & detailed].sum() / edges.sum())


def _lacks_lettering(reference: Array, agrees: Array) -> bool:
    """Whether the reference has lettering or a code, which carries its meaning, and little of it agrees."""
    side = max(round(np.sqrt(reference.size) / 32), WINDOW)
    grey = reference.astype(np.float32)
    contrast = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _square(side))
    spread = np.sqrt((_mean(grey**2, side) - _mean(grey, side) ** 2).clip(0))
    dense = _mean(np.abs(_slopes(grey)), side) * side > MIN_LETTERING_EDGES * contrast
    marks = (contrast > 2 * MIN_STROKE) & (spread > MIN_LETTERING_SPREAD * contrast) & dense
    in_lines = cv2.blur(marks.astype(np.float32), (5 * side, side // 2)) > 0.7
    return bool(in_lines.mean() >= MIN_LETTERING_AREA and agrees[in_lines].mean() < MIN_LETTERING_SEEN)


def _has_other_strokes(ours: Array, theirs: Array, seen: Array, clean_style: _Style) -> bool:
    """Whether any region's strokes were replaced by others in the same style, or erased."""
    our_contrast, their_contrast = (
        cv2.morphologyEx(each, cv2.MORPH_GRADIENT, _square(WINDOW)) for each in (ours, theirs)
    )
    contrast, inside = (
        np.maximum(our_contrast, their_contrast),
        cv2.erode(seen, _square(5), borderValue=0) > 0,
    )
    strokes, lost = inside & (our_contrast > MIN_STROKE), _beyond(ours, theirs)
    changed = inside & (np.maximum(lost, _beyond(theirs, ours)) > NOISE + MIN_CHANGE * contrast)
    if _has_lone_change(ours, theirs, contrast, inside):
        return True
    if not (changed & strokes).any():
        return False
    shifted = (np.roll(theirs, shift, (0, 1)) for shift in product((-1, 0, 1), repeat=2))
    fine = _fine(ours)
    correlation = np.max([_correlation(fine, _fine(each)) for each in shifted], 0)
    unlike = changed & strokes & (correlation < MAX_UNLIKE_CORRELATION)
    erased = changed & strokes & (lost > NOISE + MIN_CHANGE * our_contrast)

    unchanged = strokes & (cv2.dilate(changed.astype(np.uint8), _square(REGION_GAP)) == 0)
    residuals = np.abs(ours - theirs)[unchanged] / contrast[unchanged]
    is_clean = len(residuals) > strokes.sum() / 3 and np.median(residuals) <= MAX_CLEAN_RESIDUAL
    style = clean_style if is_clean else _UNCLEAN_STYLE
    slopes = np.abs(_slopes(ours)), np.abs(_slopes(theirs))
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
    marks = inside & (cv2.morphologyEx(ours, cv2.MORPH_GRADIENT, _square(WINDOW)) > MIN_STROKE / 2)
    if not marks.any():
        return False
    error = _mean(np.abs(ours - theirs), 3) / (contrast + NOISE) * marks
    usual = _quantiles(error[marks], 0.98)
    peaks = error > max(MIN_LONE_CHANGE, LONE_FACTOR * usual)
    if not peaks.any():
        return False
    peaks &= _correlation(_fine(ours), _fine(theirs)) < MIN_CORRELATION
    slopes = np.abs(_slopes(ours)), np.abs(_slopes(theirs))
    return any(
        np.ptp(region, axis=1).max() < 3 * REGION_GAP
        and _CLEAN_STYLE.is_shared(*(each[region] for each in (ours, theirs, *slopes)))
        for region in _regions(peaks)
    )


def _regions(changed: Array) -> Iterator[tuple[Array, ...]]:
    """The rows and columns of each group of changed pixels, with the gaps between them."""
    marks = changed.astype(np.uint8)
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(marks, _square(REGION_GAP)))
    closed = cv2.erode(cv2.dilate(marks, _square(REGION_GAP)), _square(REGION_GAP - 2))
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
    thin = (cv2.morphologyEx(ours, each, _square(WINDOW)) for each in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT))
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
    blurs = (-_detail(ours, sigma)[region] for sigma in (1.5, 3, 8))
    return all(each @ change < BLURRED * np.linalg.norm(each) * np.linalg.norm(change) for each in blurs)


def _equally_sharp(reference: Array, shown: Array, strong: Array) -> tuple[Array, Array, Array]:
    """The two pictures, with the sharper one blurred until they correlate best, and that correlation."""
    ours, theirs = (
        [_fine(_blurred(picture, sigma)) for sigma in sigmas]
        for picture, sigmas in ((reference, BLURS), (shown, BLURS[:3]))
    )
    pairs = [(each, theirs[0]) for each in ours] + [(ours[0], each) for each in theirs[1:]]
    tried = ((one.picture, other.picture, _correlation(one, other)) for one, other in pairs)
    return max(tried, key=lambda each: float(_quantiles(each[2][strong], 0.8)))


def _in_tones_of(ours: Array, theirs: Array, same: Array) -> Array:
    """Undo the second picture's uneven lighting and its tone curve, as the parts that agree show them."""
    y, x = np.indices(ours.shape, np.float32) / max(ours.shape)
    terms = np.stack([theirs * each for each in (1, x, y, theirs / 255)] + [np.ones_like(x), x, y])
    known = terms.reshape(len(terms), -1).compress(same.ravel(), 1).astype(float)
    mix = np.linalg.lstsq(known @ known.T, known @ ours[same])[0]
    lit = np.tensordot(mix.astype(np.float32), terms, 1)
    levels = np.linspace(0, 1, 33)
    return np.asarray(
        np.interp(lit, _quantiles(lit[same], levels), _quantiles(ours[same], levels)), np.float32
    )


def _quantiles(values: Array, shares: ArrayLike) -> Array:
    """Do as `np.quantile` does, several times as fast: sorting is vectorised, and its selection is not."""
    places, ordered = np.multiply(shares, len(values) - 1), np.sort(values)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    return np.asarray(below + places % 1 * (above - below))


def _fine(picture: Array) -> _FineDetail:
    detail = _detail(picture, 2)
    return _FineDetail(picture, detail, _mean(detail**2, WINDOW))


def _correlation(first: _FineDetail, second: _FineDetail) -> Array:
    """Correlate two pictures' fine detail, in the window around each pixel."""
    powers = first.power * second.power
    return np.asarray(_mean(first.detail * second.detail, WINDOW) / np.sqrt(powers.clip(1e-3)))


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
    return cv2.GaussianBlur(grey.astype(np.float32, copy=False), (0, 0), sigma)


def _mean(values: Array, window: int) -> Array:
    return cv2.blur(values.astype(np.float32, copy=False), (window, window))


def _resized(picture: Array, factor: float) -> Array:
    size = [max(round(side * factor), 1) for side in picture.shape[::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def _square(side: int) -> Array:
    return np.ones((side, side), np.uint8)
