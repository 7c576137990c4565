"""Decides whether one picture shows the whole of another that it is aligned with.

A copy may be recompressed, tinted, or in part covered, blurred or out of frame. Three things rule it out:
much of the picture shows something else, its `lettering` is gone or reworded, or it has other `strokes`.
"""

import cv2
import numpy as np

from resight.models.arrays import Array
from resight.vision.regions.filters import (
    WINDOW,
    blurred,
    correlate,
    detail_of,
    fine_detail,
    local_mean,
    quantiles,
    resized,
    slopes_of,
)
from resight.vision.regions.lettering import is_reworded, lacks_lettering
from resight.vision.regions.strokes import BROAD_STYLE, CLEAN_STYLE, MIN_CORRELATION, has_other_strokes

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

PRISTINE = 0.99
"""The correlation of the best fifth of the strong detail, in a copy that has lost next to nothing."""
MAX_GRAPHIC_SLOPE = 0.1
"""Grey levels a pixel, over half of a drawing. A photograph has more."""
BLURS = (0.6, 0.9, 1.3, 1.9, 2.8)
"""The sigmas, in pixels, that are tried to make two pictures equally sharp."""
MIN_DETAIL = 2
"""Grey levels of fine detail, below which noise outweighs it."""


def agrees_throughout(reference: Array, shown: Array, visible: Array | None = None) -> bool:
    """Whether `shown` is the whole of `reference`, but for parts that are covered, blurred or out of frame.

    Both are grey, and aligned to within a few pixels. The reference may have a finer resolution.
    `visible` marks what is in the frame.
    """
    seen = np.ones(shown.shape, np.uint8) if visible is None else visible.astype(np.uint8)
    original, shown, seen = (
        resized(each, min(MAX_SIDE / max(each.shape), 1)) for each in (reference, shown, seen)
    )
    reference = cv2.resize(original, shown.shape[::-1], interpolation=cv2.INTER_AREA)
    darkest, lightest, *_ = cv2.minMaxLoc(reference)
    gain = 255 / max(lightest - darkest, 1)
    original, reference = (
        cv2.addWeighted(each, gain, each, 0, -gain * darkest) for each in (original, reference)
    )
    if np.vdot(detail_of(reference, 8), detail_of(shown, 8) * seen) < 0:
        shown = 255 - shown
    shown, seen = _realigned(reference, shown, seen)
    agreeing, foreign = _layout_shares(reference, shown, seen)
    if agreeing < MIN_AGREEING:
        return False
    power = fine_detail(reference).power
    if not (strong := (seen > 0) & (power > max(np.median(power), MIN_DETAIL**2))).any():
        return True
    ours, theirs, correlation = _equally_sharp(reference, shown, strong)
    best_fifth, best_twentieth = quantiles(correlation[strong], (0.8, 0.95))
    if best_twentieth >= EXACT and (
        agreeing < MIN_AGREEING_BESIDE_EXACT
        or foreign > MAX_FOREIGN
        or lacks_lettering(reference, correlation, seen)
    ):
        return False
    if best_fifth < MIN_CORRELATION:
        return True
    theirs = _in_tones_of(ours, theirs, (correlation >= MIN_CORRELATION) & (seen > 0))
    if has_other_strokes(ours, theirs, seen, CLEAN_STYLE):
        return False
    if best_fifth >= EXACT and is_reworded(original, ours, theirs, correlation, seen):
        return False
    if best_fifth < PRISTINE or np.median(np.abs(slopes_of(ours))) > MAX_GRAPHIC_SLOPE:
        return True
    # Strokes that are broader than the window become ordinary ones in a smaller picture.
    factor = LAYOUT_SIDE / np.sqrt(ours.size)
    ours, theirs, seen = (resized(each, factor) for each in (ours, theirs, seen))
    return bool(factor > 0.5 or not has_other_strokes(ours, theirs, seen, BROAD_STYLE))


def warp_onto_reference(reference: Array, frame: Array, transform: Array) -> tuple[Array, Array, Array]:
    """The arguments of `agrees_throughout` for a picture within a frame.

    `transform` is 2 × 3, from the reference's pixels to the frame's 0..1.
    """
    warp = transform * np.array(frame.shape[::-1])[:, None]
    growth = float(np.sqrt(abs(np.linalg.det(warp[:, :2]))))
    size = [max(round(side * min(growth, 1)), 1) for side in reference.shape[::-1]]
    if growth > 1:
        frame = resized(frame, 1 / growth)
        warp = transform * np.array(frame.shape[::-1])[:, None]
    x, y = np.divide(reference.shape[::-1], size)
    warp = warp @ [[x, 0, x / 2], [0, y, y / 2], [0, 0, 1]] - [0, 0, 0.5]
    flags = cv2.WARP_INVERSE_MAP
    shown = cv2.warpAffine(frame, warp, size, None, flags | cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    return reference, shown, cv2.warpAffine(np.ones_like(frame), warp, size, None, flags) > 0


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
    fine = fine_detail(reference)
    return max(
        tried, key=lambda each: float(((correlate(fine, fine_detail(each[0])).clip(0) ** 2) ** 2).sum())
    )


def _layout_shares(reference: Array, shown: Array, seen: Array) -> tuple[float, float]:
    """The shares of the edges of the reference's larger shapes that agree, and that gave way to others."""
    factor = min(LAYOUT_SIDE / np.sqrt(reference.size), 1)
    ours, theirs = (slopes_of(resized(each.astype(np.float32), factor)) for each in (reference, shown))
    edges = np.minimum(np.abs(ours), 4 * MIN_SLOPE) * (np.abs(ours) > MIN_SLOPE)
    if not edges.any():
        return 1, 0
    # Angles are doubled, since an outline is lighter or darker than whatever lies behind it.
    alike = np.cos(2 * np.angle(ours * theirs.conj())) * (np.abs(theirs) > MIN_SLOPE / 4)
    judged = edges * (resized(seen, factor) > 0)
    agrees = local_mean(alike * judged, WINDOW) > MIN_ALIKE * local_mean(judged, WINDOW)
    bare, detailed = (
        local_mean(edges > 0, 2 * WINDOW - 3) < 0.01,
        local_mean(np.abs(theirs) > MIN_SLOPE, WINDOW) > 0.3,
    )
    if (bare & detailed).mean() > MAX_FILLED:
        return 0, 1
    return float(judged[agrees].sum() / edges.sum()), float(judged[~agrees & detailed].sum() / edges.sum())


def _equally_sharp(reference: Array, shown: Array, strong: Array) -> tuple[Array, Array, Array]:
    """The two pictures, with the sharper one blurred until they correlate best, and that correlation."""
    ours, theirs = (
        [fine_detail(blurred(picture, sigma)) for sigma in sigmas]
        for picture, sigmas in ((reference, BLURS), (shown, BLURS[:3]))
    )
    pairs = [(each, theirs[0]) for each in ours] + [(ours[0], each) for each in theirs[1:]]
    tried = ((one.picture, other.picture, correlate(one, other)) for one, other in pairs)
    return max(tried, key=lambda each: float(quantiles(each[2][strong], 0.8)))


def _in_tones_of(ours: Array, theirs: Array, same: Array) -> Array:
    """Undo the second picture's uneven lighting and its tone curve, as the parts that agree show them."""
    y, x = np.indices(ours.shape, np.float32) / max(ours.shape)
    terms = np.stack([theirs * each for each in (1, x, y, theirs / 255)] + [np.ones_like(x), x, y])
    known = terms.reshape(len(terms), -1).compress(same.ravel(), 1).astype(float)
    mix = np.linalg.lstsq(known @ known.T, known @ ours[same])[0]
    lit = np.tensordot(mix.astype(np.float32), terms, 1)
    levels = np.linspace(0, 1, 33)
    return np.asarray(np.interp(lit, quantiles(lit[same], levels), quantiles(ours[same], levels)), np.float32)


def _levelled(grey: Array) -> Array:
    """Detail at one contrast everywhere, which lighting and tint do not change."""
    detail = detail_of(grey, 4)
    return np.asarray((128 + 50 * detail / np.sqrt(local_mean(detail**2, 15) + 16)).clip(0, 255), np.uint8)
