"""The PDQ hash of every distinct frame that is looked at, whole and with its margins cut off."""

from collections.abc import Iterable, Iterator
from operator import mul

import cv2
import numpy as np
from av.video.reformatter import ColorRange

from resight.video import pdq
from resight.video.picture import BLANK_RANGE, Frame, Pixels
from resight.video.samples import Sample

FRAME_HASH = np.dtype(
    [
        ("hash", "u1", pdq.HASH_BYTES),
        ("flipped", "u1", (3, pdq.HASH_BYTES)),
        ("stable", "u1", pdq.HASH_BYTES),
        ("start_s", "<f4"),
        ("end_s", "<f4"),
        ("margins", "<f2", 4),
        ("quality", "u1"),
        ("flat", "u1"),
    ]
)
"""One view of a frame, which stands for the frames that are all but the same from `start_s` to `end_s`.

`flipped` holds the hashes of the view mirrored, upside down, and both. `stable` marks the bits that the
picture decides and noise does not. A symmetric or striped picture has few, since most of its coefficients are
zero. `margins` are the shares of the frame that the view leaves out at the left, top, right and bottom.
`flat` is the percentage of the view that has no detail.
"""
VIDEO_LEVELS = 219
"""Levels from black to white in video that does not use the full range."""
MARGIN_SPREAD = 12
"""Grey levels that a margin may span."""
MAX_MARGINS = 2
"""A picture may have a plain margin of its own within a player's bars."""
MIN_MARGIN = 0.01
"""Share of the frame under which flat lines are no margin, as the hash hardly notices them."""
MIN_VIEW = 0.05
"""Share of the frame that a view needs each way."""
SEAM = 2
"""Pixels in which a margin blends into what it surrounds."""
SAME_FRAME_BITS = 8
"""A frame whose hash differs from the last by no more than this is not distinct."""
SAME_FRAME_LEVELS = 3
"""A frame whose thumbnail differs nowhere from the last by more than this is not even hashed."""
FLAT_LEVELS = 2.0
"""Grey levels by which a sample must stand out from its neighbours to be detail."""
NOISE_FLOOR = 2.0
"""A coefficient this near the median may be the codec's noise."""
WEAK_SHARE = 0.25
"""So may one below this share of the typical coefficient, as a slight shift of the picture makes such."""
_WHITENING = np.hypot(*np.indices((16, 16)) + 1)


class FrameHasher:
    """Hashes one video's frames."""

    def __init__(self) -> None:
        self._finished = bytearray()
        self._views = np.zeros(0, FRAME_HASH)
        self._thumbnail: Pixels | None = None

    def record(self, samples: Iterable[Sample]) -> Iterator[Sample]:
        """Hash each distinct sample, and pass them all on."""
        for sample in samples:
            if not self._repeats(sample.grey):
                self._thumbnail = sample.grey
                views = _hash_frame(sample.frame)
                if not _are_alike(views, self._views):
                    self._close_views(sample.time_s)
                    views["start_s"] = sample.time_s
                    self._views = views
            yield sample

    def finish(self, duration_s: float) -> bytes:
        """Return the video's `FRAME_HASH` records, in order of time."""
        self._close_views(duration_s)
        return bytes(self._finished)

    def _repeats(self, thumbnail: Pixels) -> bool:
        last = self._thumbnail
        if last is None or last.shape != thumbnail.shape:
            return False
        return cv2.norm(last, thumbnail, cv2.NORM_INF) <= SAME_FRAME_LEVELS

    def _close_views(self, end_s: float) -> None:
        self._views["end_s"] = end_s
        self._finished += self._views.tobytes()


def read_hashes(packed: bytes) -> Pixels:
    """View packed bytes as `FRAME_HASH` records."""
    return np.frombuffer(packed, FRAME_HASH)


def _hash_frame(frame: Frame) -> Pixels:
    luma = frame.luma()
    reduction = max(1, round(max(frame.display.source_size) / max(luma.shape)))
    return hash_views(luma, reduction, 255 if frame.decoded.color_range == ColorRange.JPEG else VIDEO_LEVELS)


def hash_views(grey: Pixels, reduction: int = 1, levels: int = 255) -> Pixels:
    """Hash a picture whole, and then within each margin that it has. A blank picture has no views.

    The picture has been shrunk by `reduction`, and its white lies so many `levels` above its black.
    """
    views = []
    for margins in _nested_margins(grey):
        flips = pdq.downsample(inside(grey, margins), reduction)
        if _spread(samples := flips[0]) >= BLANK_RANGE:
            values = pdq.coefficients(flips)
            bits, stable = pdq.pack(values > 0), pdq.pack(_is_stable(values[0]))
            flat = 100 * np.count_nonzero(np.abs(cv2.Laplacian(samples, -1)) < FLAT_LEVELS) // samples.size
            quality = pdq.quality(samples * (255 / levels))
            views.append((bits[0], bits[1:], stable, 0, 0, margins, quality, flat))
    return np.array(views, FRAME_HASH)


def inside(picture: Pixels, margins: Pixels) -> Pixels:
    """The part of a picture of any size that a view covers, which is one pixel at least."""
    height, width = picture.shape[:2]
    left, top, right, bottom = map(round, map(mul, margins.tolist(), [width, height] * 2))
    top, left = min(top, height - 1), min(left, width - 1)
    return picture[top : max(top + 1, height - bottom), left : max(left + 1, width - right)]


def _nested_margins(grey: Pixels) -> Iterator[Pixels]:
    margins, size = np.zeros(4), np.array(grey.shape[::-1] * 2)
    yield margins
    for _ in range(MAX_MARGINS):
        seams = (margins > 0) * SEAM
        view = inside(grey, margins + seams / size)
        found = np.array([_margin(lines) for lines in (view.T, view, view.T[::-1], view[::-1])])
        is_margin = found >= MIN_MARGIN * size
        margins = margins + is_margin * (found + seams) / size
        if not is_margin.any() or (1 - margins[:2] - margins[2:]).min() < MIN_VIEW:
            return
        yield margins


def _margin(lines: Pixels) -> int:
    """How many of a picture's first lines are all of one shade."""
    if _spread(lines[0]) > MARGIN_SPREAD:
        return 0
    sampled = np.ascontiguousarray(lines[:, ::4].T)
    spread = np.maximum.accumulate(sampled.max(0)) - np.minimum.accumulate(sampled.min(0))
    return int(np.count_nonzero(spread <= MARGIN_SPREAD))


def _spread(grey: Pixels) -> float:
    darkest, lightest, *_ = cv2.minMaxLoc(grey)
    return lightest - darkest


def _is_stable(values: Pixels) -> Pixels:
    sizes = np.abs(values)
    whitened = sizes * _WHITENING
    return np.asarray((sizes > NOISE_FLOOR) & (whitened > WEAK_SHARE * whitened.mean()))


def _are_alike(views: Pixels, others: Pixels) -> bool:
    if len(views) != len(others):
        return False
    return bool((pdq.distance(views["hash"], others["hash"]) <= SAME_FRAME_BITS).all())
