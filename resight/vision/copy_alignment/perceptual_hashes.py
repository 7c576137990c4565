"""Perceptual hashes of thumbnails' broad shapes, which index footage that has few corners."""

from dataclasses import dataclass

import cv2
import numpy as np

from resight.models.arrays import Array
from resight.vision.copy_alignment import homographies
from resight.vision.copy_alignment.footage import Footage, content_box

SIDE = 16
HASH_STEP = 4
"""One thumbnail in this many is hashed."""
BANK_HASH_STEP = 2
"""A bank hashes one thumbnail in this many, since an upload may show a single frame."""
MAX_THUMBNAILS = 32
"""A stretch has about this many hashed at most. A slide that stays for an hour may be one chunk."""
MARGINS = (0.0, 0.08)
"""A thumbnail is also hashed without its margin, so that a cropped copy comes close to one hash."""
WIDE = 16 / 9
MIN_CONTRAST = 0.75
"""Levels of standard deviation below which a thumbnail is blank."""

_FREQUENCIES: Array = np.array(sorted(np.ndindex(SIDE, SIDE), key=lambda pair: (np.hypot(*pair), pair))[1:28])
_COSINES = cv2.dct(np.eye(SIDE, dtype=np.float32), flags=cv2.DCT_ROWS).T
_WAVES = np.stack([np.outer(_COSINES[down], _COSINES[across]).ravel() for down, across in _FREQUENCIES], 1)
_WHITENING = np.hypot(*_FREQUENCIES.T).astype(np.float32)
"""Evens out the waves, since the slowest are the strongest in any picture."""
_BANDS = np.array(
    [[wave for wave in range(len(_FREQUENCIES)) if wave % 3 != left_out] for left_out in range(3)]
)
"""A word is the signs of one band of waves. Each wave is missing from one band, which outlives its flip."""
_BITS = _BANDS.shape[1]
_CENTRES = (np.indices((SIDE, SIDE))[::-1].reshape(2, -1).T + 0.5) / SIDE
_PIXEL_ORDERS = [
    (homographies.apply(each, _CENTRES) * SIDE).astype(int) @ [1, SIDE] for each in homographies.ORIENTATIONS
]


@dataclass(frozen=True, slots=True)
class PerceptualHashes:
    """The lowest cosine coefficients of some thumbnails, a row for each crop and orientation."""

    ticks: Array
    windows: Array
    """For each hash, the homography from it to the video's picture."""
    shapes: Array
    """A unit vector for each."""

    def words(self) -> Array:
        """Quantise the hashes into words of the inverted index, distinct and in ascending order."""
        signs = self.shapes[:, _BANDS] > 0
        words = (np.arange(len(_BANDS)) << _BITS) + signs @ (1 << np.arange(_BITS))
        return np.unique(words).astype(np.uint32)


def hash_thumbnails(
    footage: Footage, stretch: range, step: int, *, every_way: bool = False
) -> PerceptualHashes:
    """Hash a stretch of video, inside its bars: as it is shown, or also rotated and mirrored every way."""
    first = min(1, len(stretch) - 1)  # a cut may blend two pictures into a shot's first tick
    ticks = stretch[first :: max(step, len(stretch) // MAX_THUMBNAILS)]
    thumbnails = footage.thumbnails(ticks)
    box, (height, width) = content_box(thumbnails), thumbnails.shape[1:]
    size = np.array([width, height] * 2)
    found: list[tuple[Array, Array, Array]] = []
    boxes = [box + margin * np.tile(box[2:] - box[:2], 2) * [1, 1, -1, -1] for margin in MARGINS]
    for inner in np.multiply([*boxes, _reframed(footage.aspect)], size):
        left, top, right, bottom = inner.round().astype(int)
        crops = thumbnails[:, top:bottom, left:right].astype(np.float32)
        small = np.stack([cv2.resize(crop, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for crop in crops])
        kept = small.std(axis=(1, 2)) >= MIN_CONTRAST
        for orientation, order in zip(
            homographies.ORIENTATIONS, _PIXEL_ORDERS[: None if every_way else 1], strict=False
        ):
            shapes = small[kept].reshape(-1, SIDE**2)[:, order] @ _WAVES * _WHITENING
            shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-9
            window = homographies.onto(inner / size) @ orientation
            found.append((np.array(ticks)[kept], np.tile(window, (len(shapes), 1, 1)), shapes))
    return PerceptualHashes(*(np.concatenate(parts) for parts in zip(*found, strict=True)))


def _reframed(aspect: float) -> Array:
    """The wide middle of a tall video or the tall middle of a wide one, which reframing keeps."""
    share = max(min(aspect, 1 / aspect) / WIDE, 1 / WIDE**2)
    first, last = (1 - share) / 2, (1 + share) / 2
    return np.array([0, first, 1, last] if aspect < 1 else [first, 0, last, 1])
