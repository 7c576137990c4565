"""Picks the frames that are looked at, about 15 a second, and shrinks each once for all who look."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import cv2

from resight.video.picture import Frame, Pixels

THUMBNAIL_SIZE = (128, 72)
"""Thumbnails have this size, or its transpose if a video starts tall. A distant walker still shows."""
BATCH_SIZE = 16


@dataclass(frozen=True, slots=True)
class Sample:
    """One of the frames that are looked at, with its thumbnails."""

    frame: Frame
    """Reduced to little more than a keyframe's size."""
    grey: Pixels
    """The thumbnail's luma."""
    yuv: Pixels
    """The thumbnail at half its size."""
    is_popup: bool = False
    """Something has just been laid over the picture, or taken off it."""
    hue_rotation: float = 0.0
    """A filter has turned the hues by this many degrees since the shot began."""

    @property
    def time_s(self) -> float:
        return self.frame.time_s


def take_samples(frames: Iterable[Frame], max_gap_s: float, long_side: int) -> Iterator[Sample]:
    """Thin some frames to gaps of about `max_gap_s`, and shrink each that is left."""
    size = None
    for frame in _thin(frames, max_gap_s):
        reduced = frame.reduced(long_side)
        is_tall = frame.display.height > frame.display.width
        size = size or (THUMBNAIL_SIZE[::-1] if is_tall else THUMBNAIL_SIZE)
        thumbnail = reduced.thumbnail(size)
        yield Sample(reduced, cv2.extractChannel(thumbnail, 0), cv2.resize(thumbnail, None, fx=0.5, fy=0.5))


def in_batches(samples: Iterator[Sample]) -> Iterator[Sample]:
    """Pass samples on, but draw several at a time, so that a step's code stays in the processor's caches."""
    while batch := list(islice(samples, BATCH_SIZE)):
        yield from batch


def _thin(frames: Iterable[Frame], max_gap_s: float) -> Iterator[Frame]:
    """Leave out the frames whose neighbours are within `max_gap_s` of each other."""
    kept_s, held = -float("inf"), None
    for frame in frames:
        if held and held.display is not frame.display:  # both ends of each run are kept
            yield held
            kept_s, held = -float("inf"), None
        # Encoders put a key picture at a cut, so keeping it makes the cut's time exact.
        if held and (frame.time_s - kept_s > max_gap_s or held.decoded.key_frame > frame.decoded.key_frame):
            kept_s = held.time_s
            yield held
        held = frame
    if held:
        yield held
