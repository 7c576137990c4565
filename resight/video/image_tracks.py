"""The tracks that Pillow decodes: still pictures, and animated WebP and AVIF."""

from __future__ import annotations

import io
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np
from av.video.frame import VideoFrame

from resight.errors import PictureError, VideoError
from resight.video.container import check_duration, check_pixels
from resight.video.images import Decoded, count_frames, decode_frame, decode_picture, open_image
from resight.video.picture import Display, Pixels
from resight.video.track import DEFAULT_FRAME_S, DecodeOptions, MediaTrack, TrackFrame

if TYPE_CHECKING:
    from resight.settings.video import Limits

LONG_SIDE = 1920
"""A picture with a longer side than this, in pixels, is shrunk towards it as it is decoded."""
MAX_ASPECT = 3
"""A longer picture, such as a panorama or a scrolled screenshot, is also examined in parts."""
MAX_PARTS = 12
MIN_PART = 640
"""A part of a long picture is at least this many pixels long."""
TOO_BRIEF_S = 0.01
BROWSER_FRAME_S = 0.1
"""Browsers show a frame for this long if its own duration is no more than `TOO_BRIEF_S`."""


class StillTrack(MediaTrack):
    """A picture, as a video of one frame."""

    def __init__(self, name: str, read: Callable[[], Decoded]) -> None:
        super().__init__(name)
        self._read = read

    def decode(self, options: DecodeOptions) -> Iterator[TrackFrame]:
        picture = self._read()
        if not picture.is_whole:
            self.partial_cause = "the picture is cut short"
        yield TrackFrame(0, DEFAULT_FRAME_S, _frame(picture), Display.of_size(*picture.size))


class AnimationTrack(MediaTrack):
    """An animated WebP or AVIF picture, which Pillow decodes frame by frame."""

    def __init__(self, name: str, data: bytes, limits: Limits) -> None:
        super().__init__(name)
        self._data, self._limits = data, limits

    def decode(self, options: DecodeOptions) -> Iterator[TrackFrame]:
        with as_upload():
            image = open_image(io.BytesIO(self._data))
            frames = count_frames(image)
        check_pixels(*image.size, self._limits)
        time_s, display = 0.0, None
        for number in range(frames):
            check_duration(time_s, self._limits)
            try:
                picture = decode_frame(image, self._limits.max_picture_pixels, LONG_SIDE, number)
            except PictureError:
                self.partial_cause = f"the file is damaged near {time_s:.1f} s"
                return
            end_s = time_s + (picture.duration_s if picture.duration_s > TOO_BRIEF_S else BROWSER_FRAME_S)
            display = display or Display.of_size(*picture.size)
            yield TrackFrame(time_s, end_s, _frame(picture), display)
            time_s = end_s


def still_tracks(name: str, data: bytes, limits: Limits, page: int | None = None) -> Iterator[MediaTrack]:
    """A picture, and then its parts if it is so long and narrow that a keyframe would show little of it."""

    @cache
    def read() -> Decoded:
        with as_upload():
            return decode_picture(data, limits.max_picture_pixels, LONG_SIDE, page)

    yield StillTrack(name, read)
    for number, part in enumerate(_parts(read().pixels), 1):
        yield StillTrack(f"part {number} of {name}", partial(Decoded, part, (part.shape[1], part.shape[0])))


def _parts(pixels: Pixels) -> Iterator[Pixels]:
    """Neighbours overlap by half, so whatever is half a part long lies whole in one."""
    narrow, long = sorted(pixels.shape[:2])
    if long <= max(MAX_ASPECT * narrow, 2 * MIN_PART):
        return
    length = max(2 * narrow, MIN_PART, math.ceil(2 * long / (MAX_PARTS + 1)))
    for start in np.linspace(0, long - length, math.ceil(2 * long / length) - 1).astype(int):
        span = slice(start, start + length)
        yield np.ascontiguousarray(pixels[span] if pixels.shape[0] == long else pixels[:, span])


@contextmanager
def as_upload() -> Iterator[None]:
    """A bad picture that was uploaded is a bad video."""
    try:
        yield
    except PictureError as error:
        raise VideoError(str(error)) from error


def _frame(picture: Decoded) -> VideoFrame:
    return VideoFrame.from_ndarray(picture.pixels, "rgba" if picture.pixels.shape[2] == 4 else "rgb24")
