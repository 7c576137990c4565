"""Turns a decoded frame into the picture that a player shows: upright, opaque, and with HDR tone-mapped."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from fractions import Fraction
from functools import cache, cached_property
from typing import Any, Self

import cv2
import numpy as np
from av.video.format import VideoFormat
from av.video.frame import VideoFrame
from av.video.reformatter import Colorspace, ColorTrc, VideoReformatter
from numpy.typing import NDArray

Pixels = NDArray[Any]

PLANAR_YUV = re.compile(r"yuvj?4[0-4][0-4]p(1[026]le)?")
UNSPECIFIED_MATRIX = 2
KNOWN_MATRICES = frozenset((1, 4, 5, 6, 7, 9))
"""H.273's numbers for the colour matrices that FFmpeg converts. Players take any other for no tag at all."""
MAX_PIXEL_ASPECT = 4
"""A wilder tag would squeeze to nothing what a player that ignores it shows plainly."""
SAME_SHAPE = 1.05
"""Ratio of two aspects within which one picture is stretched to the other's."""
MAX_SHRINKING = 1.25
"""How much a frame may be shrunk to the size of those before it."""
MAX_SD_SIZE = (1024, 576)
"""Players take an untagged picture for BT.709 when it is larger than this, and for BT.601 otherwise."""

HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
WHITE_NITS = 203
"""The brightness of white paper in an HDR picture."""
KNEE = 0.6
"""Light up to this share of white is kept as it is. All above it is squeezed into the rest."""
GAMMA = 2.2
BT2020_TO_BT709 = np.array(  # linear light, in BGR order
    [[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]], np.float32
)

OPAQUE = 250
CLEAR = 64
"""Levels of alpha from which a pixel hides what is behind it, and up to which its own colour is hidden."""
MIN_SHARE = 0.001
"""Share of a frame that must be transparent to matter."""
MIN_HIDDEN_SPREAD = 8
"""Standard deviation, in levels, of hidden colours that are more than a plain fill."""

BLANK_RANGE = 8
"""A picture is blank if its darkest and lightest parts differ by fewer grey levels than this."""


@dataclass(frozen=True, slots=True, eq=False)
class Display:
    """How a run of frames is shown. The first decides, and the others are fitted to its size."""

    width: int
    height: int
    transposed: bool
    flip_x: bool
    flip_y: bool
    untagged_matrix: Colorspace
    source_size: tuple[int, int]
    """Width and height of the first frame as it is stored."""
    reformatter: VideoReformatter = field(default_factory=VideoReformatter)

    @classmethod
    def of(cls, frame: VideoFrame, pixel_aspect: Fraction | None) -> Self:
        # The matrix takes a stored point (x, y) to (ax + cy, bx + dy) on the screen.
        matrix = frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix)) if matrix else (1, 0, 0, 0, 1)
        if not pixel_aspect or not 1 / MAX_PIXEL_ASPECT <= pixel_aspect <= MAX_PIXEL_ASPECT:
            pixel_aspect = Fraction(1)
        width, height = max(1, round(frame.width * pixel_aspect)), frame.height
        is_hd = max(frame.width, height) > MAX_SD_SIZE[0] or min(frame.width, height) > MAX_SD_SIZE[1]
        untagged_matrix = Colorspace.ITU709 if is_hd else Colorspace.ITU601
        source_size = frame.width, frame.height
        if abs(b) > abs(a):
            return cls(height, width, True, c < 0, b < 0, untagged_matrix, source_size)
        return cls(width, height, False, a < 0, d < 0, untagged_matrix, source_size)

    @classmethod
    def of_size(cls, width: int, height: int) -> Self:
        """For pictures that are upright already."""
        return cls(width, height, False, False, False, Colorspace.ITU709, (width, height))

    def can_show(self, other: Self) -> bool:
        """Whether another display's frames fit this one, without being distorted or losing much detail."""
        stretch = (other.width / other.height) / (self.width / self.height)
        return 1 / SAME_SHAPE < stretch < SAME_SHAPE and other.width <= MAX_SHRINKING * self.width

    def size(self, long_side: int | None = None) -> tuple[int, int]:
        """Width and height on the screen, shrunk to `long_side` and never enlarged."""
        scale = min(1, long_side / max(self.width, self.height)) if long_side else 1
        return max(1, round(self.width * scale)), max(1, round(self.height * scale))

    def stored(self, size: tuple[int, int]) -> tuple[int, int]:
        """What a size on the screen is before the picture is made upright."""
        return (size[1], size[0]) if self.transposed else size

    def convert(self, frame: VideoFrame, size: tuple[int, int], pixel_format: str) -> Pixels:
        """A frame's pixels in a kind of RGB, not yet upright."""
        matrix = self.untagged_matrix if frame.colorspace == UNSPECIFIED_MATRIX else None
        converted = self.reformatter.reformat(frame, *size, pixel_format, src_colorspace=matrix, threads=1)
        return converted.to_ndarray()

    def upright(self, pixels: Pixels) -> Pixels:
        if self.transposed:
            pixels = cv2.transpose(pixels)
        if self.flip_x:
            pixels = cv2.flip(pixels, 1)
        return cv2.flip(pixels, 0) if self.flip_y else pixels


@dataclass(frozen=True)
class Frame:
    """One frame. Nothing is converted until it is asked for."""

    time_s: float
    decoded: VideoFrame
    display: Display

    def bgr(self, long_side: int | None = None) -> Pixels:
        """The picture in 8-bit BGR, of `display.size(long_side)`."""
        decoded, display = self.decoded, self.display
        is_hdr = decoded.color_trc in HDR_TRANSFERS
        size = display.stored(display.size(long_side))
        pixels = display.convert(decoded, size, "bgr48le" if is_hdr else "bgr24")
        if is_hdr:
            pixels = tone_map(pixels, decoded.color_trc)
        return np.ascontiguousarray(display.upright(pixels))

    def reduced(self, long_side: int) -> Self:
        """The same frame, halved while it stays above `long_side`: cheap to hold and to convert."""
        decoded = self._planar()
        width, height = self.display.stored(self.display.size(long_side))
        while decoded.width >= 2 * width and decoded.height >= 2 * height:
            decoded = _halved(decoded)
        return replace(self, decoded=decoded)

    def thumbnail(self, size: tuple[int, int]) -> Pixels:
        """A small picture in 8-bit YUV as it is stored, but upright. Far cheaper than `bgr`."""
        width, height = self.display.stored(size)
        luma, *chroma = self._planes
        # Averaging by a whole factor is many times faster than by any other.
        luma = cv2.resize(
            cv2.resize(luma, (2 * width, 2 * height)), (width, height), interpolation=cv2.INTER_AREA
        )
        pixels = cv2.merge([luma, *(cv2.resize(plane, (width, height)) for plane in chroma)])
        return self.display.upright(self._in_8_bits(pixels))

    def luma(self) -> Pixels:
        """The picture's 8-bit luma as it is stored, but upright."""
        return self.display.upright(self._in_8_bits(self._planes[0]))

    @cached_property
    def _planes(self) -> list[Pixels]:
        return _planes(self._planar())

    def _in_8_bits(self, pixels: Pixels) -> Pixels:
        if pixels.dtype == np.uint8:
            return pixels
        return cv2.convertScaleAbs(pixels, alpha=0.5 ** (self.decoded.format.components[0].bits - 8))

    def _planar(self) -> VideoFrame:
        if PLANAR_YUV.fullmatch(self.decoded.format.name):
            return self.decoded
        # PDQ's luma is BT.601's.
        return self.decoded.reformat(format="yuv444p", dst_colorspace=Colorspace.ITU601, threads=1)


def drop_stray_matrix(frame: VideoFrame) -> None:
    """Untag a frame whose colour matrix FFmpeg would refuse to convert."""
    if frame.colorspace not in KNOWN_MATRICES and not frame.format.is_rgb:
        frame.colorspace = UNSPECIFIED_MATRIX


def _planes(frame: VideoFrame) -> list[Pixels]:
    """Views of a planar frame's own memory."""
    dtype = _sample_type(frame.format.name)
    return [
        np.frombuffer(memoryview(plane), dtype).reshape(plane.height, -1)[:, : plane.width]
        for plane in frame.planes
    ]


@cache
def _sample_type(pixel_format: str) -> np.dtype[Any]:
    return np.dtype(np.uint8 if VideoFormat(pixel_format).components[0].bits == 8 else np.uint16)


def _halved(frame: VideoFrame) -> VideoFrame:
    half = VideoFrame(frame.width // 2, frame.height // 2, frame.format.name)
    half.colorspace, half.color_range, half.color_trc = frame.colorspace, frame.color_range, frame.color_trc
    for source, target in zip(_planes(frame), _planes(half), strict=True):
        cv2.resize(source, target.shape[::-1], dst=target)
    return half


def tone_map(bgr48: NDArray[Any], transfer: int) -> NDArray[Any]:
    """Turn 16-bit PQ or HLG pixels into 8-bit BT.709 ones."""
    light = np.maximum(cv2.transform(_light_table(transfer).take(bgr48), BT2020_TO_BT709), 0)
    excess = np.maximum(light - KNEE, 0)
    light += excess * (1 - KNEE) / (excess + 1 - KNEE) - excess
    return cv2.convertScaleAbs(light ** (1 / GAMMA), alpha=255)


@cache
def _light_table(transfer: int) -> NDArray[np.float32]:
    """Light on the screen, in multiples of white, for each 16-bit signal."""
    signal = np.linspace(0, 1, 1 << 16)
    if transfer == ColorTrc.SMPTE2084:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (
            1 / 0.1593017578
        )
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    return np.asarray(nits / WHITE_NITS, np.float32)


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
