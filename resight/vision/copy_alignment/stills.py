"""Compares near-still footage by its keyframes, which show the text and small things that a strip cannot."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import cv2
import numpy as np

from resight.models.arrays import Array
from resight.video.results import STRIP_RATE
from resight.vision.copy_alignment import homographies, stacks
from resight.vision.copy_alignment.footage import Footage
from resight.vision.copy_alignment.results import Segment
from resight.vision.detection.boxes import WHOLE
from resight.vision.local_features.features import scaled
from resight.vision.regions.comparison import agrees_throughout
from resight.vision.regions.strokes import MIN_STROKE

MAX_MOVING = 0.005
"""The share of a near-still picture that moves in a typical tick, as a cursor does."""
SAMPLED_TICKS = 32
"""This many ticks from a segment's middle tell how much moves in it."""
MOMENTS = (0.5, 0.15, 0.85)
"""Where a segment's keyframes are compared, as shares of its length."""
FITTING_SIDE = 200
"""Pixels of the long side at which one keyframe is laid over another."""
ECC_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-4)
CHANGE_LEVELS = 12
CHANGE_REACH = 15
"""Where two keyframes of one video differ by so many levels, a square of so many pixels is in doubt."""
MIN_STEADY = 0.5
"""The share of the shared picture that must be beyond such doubt, for a moment to be judged."""
STROKE_WINDOW = 7
MAX_LACKING = 0.03
"""The share of a banked picture's strokes that an upload may leave bare."""


def is_near_still(segment: Segment, upload: Footage, other: Footage) -> bool:
    """Whether too little moves for motion to prove a copy. A dark or blurred copy hides what does."""
    theirs = range(round(segment.other_start_s * STRIP_RATE), round(segment.other_end_s * STRIP_RATE))
    sides = (segment.ticks, upload), (theirs, other)
    return not segment.moves or all(moving_share(*side) <= MAX_MOVING for side in sides)


def moving_share(ticks: range, footage: Footage) -> float:
    """The share of the picture that moves in a typical one of some ticks."""
    middle = ticks.start + len(ticks) // 2
    reach = min(SAMPLED_TICKS, len(ticks)) // 2
    return stacks.moving_share(footage.thumbnails(footage.within(middle - reach, middle + reach)))


def shows(segment: Segment, homography: Array, upload: Footage, other: Footage) -> bool:
    """Whether the upload shows the other's picture, with no region that clearly differs or is left out."""
    return _mostly(
        not _lacks_strokes(theirs, mine, visible) and agrees_throughout(theirs, mine, visible)
        for mine, theirs, visible in _moments(segment, homography, upload, other)
    )


def either_shows_the_other(segment: Segment, homography: Array, upload: Footage, other: Footage) -> bool:
    """Whether either video shows the other's picture, since a caption may have been added to either."""
    return _mostly(
        agrees_throughout(theirs, mine, visible) or agrees_throughout(mine, theirs, visible)
        for mine, theirs, visible in _moments(segment, homography, upload, other)
    )


def _lacks_strokes(reference: Array, shown: Array, visible: Array) -> bool:
    """Whether a picture is bare where a reference has strokes, as a chat without its last message is."""
    window = np.ones((STROKE_WINDOW, STROKE_WINDOW), np.uint8)
    contrast, shown_contrast = (
        cv2.morphologyEx(each, cv2.MORPH_GRADIENT, window) for each in (reference, shown)
    )
    strokes = visible & (contrast > MIN_STROKE)
    return bool((strokes & (shown_contrast < CHANGE_LEVELS)).sum() > MAX_LACKING * strokes.sum())


def _mostly(votes: Iterator[bool]) -> bool:
    """Whether most are for it, or none is cast. A vote that could not change that is not asked for."""
    cast = list(islice(votes, 2))
    return all(cast) or (any(cast) and next(votes, False))


def _moments(
    segment: Segment, homography: Array, upload: Footage, other: Footage
) -> Iterator[tuple[Array, Array, Array]]:
    """A picture of each video, laid over each other, and where both are in frame and steady.

    Keyframes seldom fall on one moment, so whatever changes between those around it is left out.
    """
    compared = set()
    for share in MOMENTS:
        time_s = segment.start_s + share * segment.length_s
        mine = upload.keyframes(time_s)
        if inside := [each for each in mine if segment.start_s <= each.time_s < segment.end_s]:
            mine = [min(inside, key=lambda each: abs(each.time_s - time_s))]
            time_s = mine[0].time_s
        # A segment's ends are inexact, and may lie across a cut.
        margin_s = min(2 / STRIP_RATE, (segment.other_end_s - segment.other_start_s) / 2)
        other_s = np.clip(
            segment.other_time_s(time_s), segment.other_start_s + margin_s, segment.other_end_s - margin_s
        )
        theirs = other.keyframes(float(other_s))
        if not mine or not theirs or (times_s := (mine[0].time_s, theirs[0].time_s)) in compared:
            continue
        compared.add(times_s)
        if moment := _registered_keyframes(
            list(map(upload.picture, mine)), list(map(other.picture, theirs)), homography
        ):
            yield moment


def _registered_keyframes(
    mine: list[Array], theirs: list[Array], homography: Array
) -> tuple[Array, Array, Array] | None:
    """Draw two videos' keyframes on one grid, at the coarser resolution and within what both show."""
    if (shared := homographies.overlap(homography, WHOLE, WHOLE)) is None:
        return None
    box = np.concatenate([shared.min(0), shared.max(0)])
    their_slopes = homographies.slopes(homography, shared.mean(0)) * np.array(theirs[0].shape[::-1])[:, None]
    density = np.minimum(mine[0].shape[::-1], np.linalg.norm(their_slopes, axis=0))
    size = np.maximum((box[2:] - box[:2]) * density, CHANGE_REACH).round().astype(int).tolist()
    grid = homographies.onto(box) @ homographies.from_pixels(*size)

    their_grid = _fitted(theirs[0], homography @ grid, _drawn(mine[0], grid, size)[0])
    in_frame, changing, drawn = np.ones(size[::-1], bool), np.zeros(size[::-1], np.uint8), []
    for (picture, *later), from_grid in (mine, grid), (theirs, their_grid):
        before, covered = _drawn(picture, from_grid, size)
        drawn.append(before)
        in_frame &= covered
        for each in later:
            after, _ = _drawn(each, _fitted(each, from_grid, before), size)
            changing |= cv2.absdiff(cv2.blur(before, (3, 3)), cv2.blur(after, (3, 3))) > CHANGE_LEVELS
    visible = in_frame & (cv2.dilate(changing, np.ones((CHANGE_REACH, CHANGE_REACH), np.uint8)) == 0)
    return (drawn[0], drawn[1], visible) if visible.sum() > MIN_STEADY * in_frame.sum() else None


def _drawn(picture: Array, from_grid: Array, size: Sequence[int]) -> tuple[Array, Array]:
    """A picture on a grid, and where the grid lies within it."""
    to_pixels = np.linalg.inv(homographies.from_pixels(*picture.shape[::-1])) @ from_grid
    steps = np.linalg.norm(homographies.slopes(to_pixels, np.divide(size, 2)), axis=1)
    across, down = np.sqrt(np.maximum(steps**2 - 1, 0.01)) * 0.4  # against aliasing
    picture = cv2.GaussianBlur(picture, (0, 0), across, None, down)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    drawn = cv2.warpPerspective(picture, to_pixels, size, None, flags, cv2.BORDER_REPLICATE)
    return drawn, cv2.warpPerspective(np.ones_like(picture), to_pixels, size, None, cv2.WARP_INVERSE_MAP) > 0


def _fitted(picture: Array, from_grid: Array, target: Array) -> Array:
    """Correct a picture's homography to fit another on the grid, since the camera may have moved."""
    size = target.shape[::-1]
    fixed, moving = (scaled(each, FITTING_SIDE) for each in (target, _drawn(picture, from_grid, size)[0]))
    move = np.eye(3, dtype=np.float32)
    with suppress(cv2.error):  # raised when the two do not converge
        _, move[:2] = cv2.findTransformECC(fixed, moving, move[:2].copy(), cv2.MOTION_AFFINE, ECC_STOP)
    to_grid = np.linalg.inv(homographies.from_pixels(*size)) @ homographies.from_pixels(*fixed.shape[::-1])
    return np.asarray(from_grid @ to_grid @ move @ np.linalg.inv(to_grid))
