"""What a transparent picture shows depends on what lies behind it, and on whether the player cares."""

from collections.abc import Iterator
from enum import Enum
from functools import cache

import cv2
from av.video.format import VideoFormat
from av.video.frame import VideoFrame

from resight.video.picture import Display, Pixels

OPAQUE = 250
CLEAR = 64
"""Levels of alpha from which a pixel hides what is behind it, and up to which its own colour is hidden."""
MIN_SHARE = 0.001
"""Share of a frame that must be transparent to matter."""
MIN_HIDDEN_SPREAD = 8
"""Standard deviation, in levels, of hidden colours that are more than a plain fill."""


class Background(Enum):
    """Each value ends the name of a rendition."""

    WHITE = "on white"
    BLACK = "on black"
    IGNORED = "without its transparency"


class Compositor:
    """Lays one track's frames on a background, and learns which backgrounds would show something else."""

    def __init__(self) -> None:
        self.is_transparent = False
        self._hides_colours = False

    def backgrounds(self) -> Iterator[Background]:
        """Lay all the frames on each before asking for the next."""
        yield Background.WHITE
        if self.is_transparent:
            yield Background.BLACK
        if self._hides_colours:
            yield Background.IGNORED

    def lay(self, frame: VideoFrame, display: Display, background: Background) -> VideoFrame:
        """An opaque frame comes back as it is."""
        if not _may_be_transparent(frame.format.name):
            return frame
        bgra = display.convert(frame, (frame.width, frame.height), "bgra")
        alpha = cv2.extractChannel(bgra, 3)
        if cv2.countNonZero(cv2.inRange(alpha, (0,), (OPAQUE - 1,))) < MIN_SHARE * alpha.size:
            return frame
        pixels: Pixels = cv2.cvtColor(bgra, cv2.COLOR_BGRA2BGR)
        self.is_transparent = True
        self._hides_colours = self._hides_colours or _hides_colours(pixels, alpha)
        if background is not Background.IGNORED:
            pixels = composite(pixels, alpha, 255 if background is Background.WHITE else 0)
        opaque = VideoFrame.from_ndarray(pixels, "bgr24")
        opaque.color_trc = frame.color_trc
        return opaque


def composite(pixels: Pixels, alpha: Pixels, shade: int) -> Pixels:
    """Lay 8-bit pixels of three channels on a grey."""
    behind = cv2.convertScaleAbs(cv2.bitwise_not(alpha), alpha=shade / 255)
    return cv2.add(cv2.multiply(pixels, cv2.merge([alpha] * 3), scale=1 / 255), cv2.merge([behind] * 3))


@cache
def _may_be_transparent(pixel_format: str) -> bool:
    layout = VideoFormat(pixel_format)
    return layout.has_palette or any(component.is_alpha for component in layout.components)


def _hides_colours(pixels: Pixels, alpha: Pixels) -> bool:
    # Colours bleed a little way under the edge of any shape.
    hidden = cv2.erode(cv2.inRange(alpha, (0,), (CLEAR,)), cv2.getStructuringElement(cv2.MORPH_RECT, (9, 9)))
    is_large = cv2.countNonZero(hidden) >= MIN_SHARE * alpha.size
    return is_large and bool(cv2.meanStdDev(pixels, mask=hidden)[1].max() >= MIN_HIDDEN_SPREAD)
