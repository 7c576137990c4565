"""Turns a decoded frame into the picture that a player shows, at the size that is wanted."""

import re
import struct
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Self

import cv2
import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import Colorspace, VideoReformatter
from numpy.typing import NDArray

from resight.video.hdr import HDR_TRANSFERS, tone_map

Pixels = NDArray[Any]

PLANAR_YUV = re.compile(r"yuvj?4[0-4][0-4]p(1[026]le)?")
UNSPECIFIED_MATRIX = 2
MAX_SD_SIZE = (1024, 576)
"""Players take an untagged picture for BT.709 when it is larger than this, and for BT.601 otherwise."""


@dataclass(frozen=True, slots=True)
class Display:
    """How a video is shown. Its first frame decides, and later frames are fitted to that size."""

    width: int
    height: int
    transposed: bool
    flip_x: bool
    flip_y: bool
    untagged_matrix: Colorspace
    reformatter: VideoReformatter = field(default_factory=VideoReformatter)

    @classmethod
    def of(cls, frame: VideoFrame, pixel_aspect: Fraction | None) -> Self:
        # The matrix takes a stored point (x, y) to (ax + cy, bx + dy) on the screen.
        matrix = frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix)) if matrix else (1, 0, 0, 0, 1)
        width, height = max(1, round(frame.width * (pixel_aspect or 1))), frame.height
        is_hd = max(frame.width, height) > MAX_SD_SIZE[0] or min(frame.width, height) > MAX_SD_SIZE[1]
        untagged_matrix = Colorspace.ITU709 if is_hd else Colorspace.ITU601
        if abs(b) > abs(a):
            return cls(height, width, True, c < 0, b < 0, untagged_matrix)
        return cls(width, height, False, a < 0, d < 0, untagged_matrix)

    def size(self, long_side: int | None = None) -> tuple[int, int]:
        """Width and height on the screen, shrunk to `long_side` and never enlarged."""
        scale = min(1, long_side / max(self.width, self.height)) if long_side else 1
        return max(1, round(self.width * scale)), max(1, round(self.height * scale))

    def stored(self, size: tuple[int, int]) -> tuple[int, int]:
        """What a size on the screen is before the picture is turned."""
        return (size[1], size[0]) if self.transposed else size

    def upright(self, pixels: Pixels) -> Pixels:
        if self.transposed:
            pixels = cv2.transpose(pixels)
        if self.flip_x:
            pixels = cv2.flip(pixels, 1)
        return cv2.flip(pixels, 0) if self.flip_y else pixels


@dataclass(frozen=True, slots=True)
class Frame:
    """One frame. Nothing is converted until it is asked for."""

    time_s: float
    decoded: VideoFrame
    display: Display

    def bgr(self, long_side: int | None = None) -> Pixels:
        """The picture in 8-bit BGR, of `display.size(long_side)`."""
        decoded, display = self.decoded, self.display
        is_hdr = decoded.color_trc in HDR_TRANSFERS
        pixels = display.reformatter.reformat(
            decoded,
            *display.stored(display.size(long_side)),
            format="bgr48le" if is_hdr else "bgr24",
            src_colorspace=display.untagged_matrix if decoded.colorspace == UNSPECIFIED_MATRIX else None,
            threads=1,
        ).to_ndarray()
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
        decoded = self._planar()
        width, height = self.display.stored(size)
        luma, *chroma = _planes(decoded)
        # Averaging by a whole factor is many times faster than by any other.
        luma = cv2.resize(
            cv2.resize(luma, (2 * width, 2 * height)), (width, height), interpolation=cv2.INTER_AREA
        )
        pixels = cv2.merge([luma, *(cv2.resize(plane, (width, height)) for plane in chroma)])
        return self.display.upright(_in_8_bits(pixels, decoded))

    def luma(self) -> Pixels:
        """The picture's 8-bit luma as it is stored, but upright."""
        decoded = self._planar()
        return self.display.upright(_in_8_bits(_planes(decoded)[0], decoded))

    def _planar(self) -> VideoFrame:
        if PLANAR_YUV.fullmatch(self.decoded.format.name):
            return self.decoded
        return self.decoded.reformat(format="yuv444p", dst_colorspace=Colorspace.ITU709, threads=1)


def _planes(frame: VideoFrame) -> list[Pixels]:
    """Views of a planar frame's own memory."""
    dtype = np.uint8 if frame.format.components[0].bits == 8 else np.uint16
    return [
        np.frombuffer(memoryview(plane), dtype).reshape(plane.height, -1)[:, : plane.width]
        for plane in frame.planes
    ]


def _in_8_bits(pixels: Pixels, source: VideoFrame) -> Pixels:
    extra_bits = source.format.components[0].bits - 8
    return cv2.convertScaleAbs(pixels, alpha=0.5**extra_bits) if extra_bits else pixels


def _halved(frame: VideoFrame) -> VideoFrame:
    half = VideoFrame(frame.width // 2, frame.height // 2, frame.format.name)
    half.colorspace, half.color_range, half.color_trc = frame.colorspace, frame.color_range, frame.color_trc
    for source, target in zip(_planes(frame), _planes(half), strict=True):
        cv2.resize(source, target.shape[::-1], dst=target)
    return half
