"""Reads picture files, for uploads and examples alike, in little more memory than their pixels take."""

import io
import math
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pi_heif
from PIL import ExifTags, Image, JpegImagePlugin, UnidentifiedImageError

from resight.errors import PictureError
from resight.video.picture import Pixels

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF")
PIXEL_COSTS = {"JPEG": 0.5, "WEBP": 2, "AVIF": 2}
"""What a pixel counts towards a limit. JPEG shrinks as it decodes, and the other two hold several copies."""
BAND_PIXELS = 1 << 22
"""A picture is converted and shrunk in bands of about this size."""
ORIENTATIONS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""What makes a picture upright, by its EXIF orientation. Those from 5 on swap its sides."""
HEAD_BYTES = 12

_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8|BM|II[*+]\0|MM\0[*+]|RIFF....WEBP|....ftyp(avi[fs]|he[iv][cxms]|m[is]f1)",
    re.S,
)
_FAULTS = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, struct.error)
"""What Pillow's decoders raise for a bad file."""

JPEG_START = b"\xff\xd8\xff"
JPEG_END = b"\xff\xd9"
START_OF_SCAN = 0xDA
BETWEEN_SCANS = frozenset((0xC4, 0xCC, START_OF_SCAN, 0xDB, 0xDC, 0xDD, *range(0xE0, 0xF0), 0xFE))
"""The markers that may follow a scan: tables, another scan, and metadata."""

_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_CLIP = re.compile(rb"\0\0\0.ftyp(mp4|iso|qt  |avc1|3gp|M4V |MSNV)", re.S)
_NEXT_PICTURE = re.compile(rb"\xff\xd8\xff[\xc4\xdb\xe0-\xef\xfe]")


pi_heif.register_heif_opener()


@dataclass(frozen=True, slots=True)
class Decoded:
    """A picture as a viewer shows it."""

    pixels: Pixels
    """RGB, or RGBA if the file can hold transparency."""
    size: tuple[int, int]
    """Width and height before it was shrunk."""
    is_whole: bool = True
    duration_s: float = 0.0
    """How long an animation shows this frame, where the file says."""


def is_picture(head: bytes) -> bool:
    """Whether a file that starts so is in a picture format, be it still or animated."""
    return bool(_SIGNATURE.match(head))


def is_still(path: Path) -> bool:
    """Tell a still picture from everything else by its content, whatever its name.

    A photo with a clip appended is still, and so is a picture too damaged to tell.
    """
    try:
        with path.open("rb") as file:
            if not is_picture(file.read(HEAD_BYTES)) or has_sequence(file):
                return False
            return not is_animation(open_image(file))
    except PictureError:
        return True
    except OSError:
        return False


def is_animation(image: Image.Image) -> bool:
    """The pages of a TIFF and the pictures of a HEIC file are no animation."""
    with _reading():
        return image.format in ("GIF", "PNG", "WEBP", "AVIF") and getattr(image, "is_animated", False)


def has_sequence(file: BinaryIO) -> bool:
    """Whether an AVIF or HEIC file has tracks, which lie in a `moov` box as in any MP4 file."""
    offset = file.seek(0)
    while len(header := file.read(16)) == 16 and (offset or header[4:8] == b"ftyp"):
        size, kind, long_size = struct.unpack(">I4sQ", header)
        if kind == b"moov":
            return True
        size = long_size if size == 1 else size
        if not 8 <= size < 1 << 48:
            break
        offset = file.seek(offset + size)
    return False


def open_image(file: BinaryIO) -> Image.Image:
    """Read a picture's header. Like all that follows, this raises PictureError for a bad file."""
    file.seek(0)
    is_jpeg = file.read(len(JPEG_START)) == JPEG_START
    file.seek(0)
    with _reading():
        # Image.open has a limit of its own, which the largest phone cameras pass.
        return JpegImagePlugin.JpegImageFile(file) if is_jpeg else Image.open(file, formats=FORMATS)


def count_frames(image: Image.Image) -> int:
    with _reading():
        return getattr(image, "n_frames", 1)


def decode_picture(data: bytes, max_pixels: int, long_side: int, page: int | None = None) -> Decoded:
    """A file's main picture, or another page. A large one is shrunk towards `long_side`."""
    if not data.startswith(JPEG_START):
        return decode_frame(open_image(io.BytesIO(data)), max_pixels, long_side, page)
    end = jpeg_end(data)

    def ended_with(tail: bytes) -> Decoded:
        return decode_frame(open_image(io.BytesIO(data[:end] + tail + JPEG_END)), max_pixels, long_side)

    picture = ended_with(b"")
    # Without an end marker, the picture is whole if it does not depend on what follows its data.
    is_whole = data.startswith(JPEG_END, end) or np.array_equal(picture.pixels, ended_with(b"U" * 64).pixels)
    return Decoded(picture.pixels, picture.size, is_whole)


def decode_frame(image: Image.Image, max_pixels: int, long_side: int, number: int | None = None) -> Decoded:
    """Decode a frame or page of a file that is open, and shrink a large one towards `long_side`."""
    with _reading():
        _check_size(image, max_pixels)
        if number is not None:
            image.seek(number)
            _check_size(image, max_pixels)
        size = image.size
        if (factor := _shrinking(size, long_side)) > 1:
            image.draft(None, (max(1, size[0] // factor), max(1, size[1] // factor)))
        image.load()
        small = _shrunk(image, _shrinking(image.size, long_side))
        orientation = _orientation(image)
    if orientation in ORIENTATIONS:
        small = small.transpose(ORIENTATIONS[orientation])
        size = (size[1], size[0]) if orientation >= 5 else size
    return Decoded(np.asarray(small), size, duration_s=(image.info.get("duration") or 0) / 1000)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Image.DecompressionBombError as error:
        raise PictureError("the picture is too large: it has more pixels than can be opened") from error
    except UnidentifiedImageError as error:
        raise PictureError(
            f"the picture is unreadable: it is damaged, or none of {', '.join(FORMATS)}"
        ) from error
    except _FAULTS as error:
        raise PictureError(f"the picture is unreadable: {error}") from error


def _check_size(image: Image.Image, max_pixels: int) -> None:
    limit = round(max_pixels / PIXEL_COSTS.get(image.format or "", 1))
    if image.width * image.height > limit:
        raise PictureError(
            f"the picture is too large: {image.width} × {image.height}, "
            f"where the limit for {image.format} is {limit:,} pixels"
        )


def _orientation(image: Image.Image) -> int:
    """Viewers show a picture whose EXIF data is damaged as it is stored."""
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except _FAULTS:
        return 1


def _shrinking(size: tuple[int, int], long_side: int) -> int:
    """A long, narrow picture is shrunk by its area, so that its parts keep their detail."""
    return max(1, int(min(max(size), 1.5 * math.sqrt(size[0] * size[1])) // long_side))


def _shrunk(image: Image.Image, factor: int) -> Image.Image:
    """Shrink a picture by a whole factor, into 8-bit RGB or RGBA."""
    mode = "RGBA" if image.has_transparency_data else "RGB"
    small = Image.new(mode, (-(-image.width // factor), -(-image.height // factor)))
    rows = max(1, BAND_PIXELS // (image.width * factor)) * factor
    boxes = [(0, top, image.width, min(top + rows, image.height)) for top in range(0, image.height, rows)]
    is_deep = image.mode.startswith(("I", "F"))
    brightest = max(np.asarray(image.crop(box)).max() for box in boxes) if is_deep else 0
    for box in boxes:
        band = image.crop(box)
        if is_deep:  # Pillow would clip these depths to a byte
            levels = np.asarray(band, np.float32) * (255 / (float(brightest) or 1))
            band = Image.fromarray(levels.clip(0).astype(np.uint8))
        band = band.convert(mode)
        if factor > 1:  # channel by channel, or the colours under transparent pixels would be lost
            band = Image.merge(mode, [channel.reduce(factor) for channel in band.split()])
        small.paste(band, (0, box[1] // factor))
    return small


def jpeg_end(data: bytes, start: int = 0) -> int:
    """The offset of a JPEG's end marker, or of the first thing that cannot belong to the picture."""
    offset, has_scan = start + 2, False
    while marker := _MARKER.search(data, offset):
        code = marker[0][1]
        if has_scan and (clip := _CLIP.search(data, offset, marker.start())):
            return clip.start()
        if marker[0] == JPEG_END or (has_scan and code not in BETWEEN_SCANS):
            return marker.start()
        has_scan |= code == START_OF_SCAN
        offset = _segment_end(data, marker.end())
    return len(data)


def clip_start(data: bytes) -> int | None:
    """The offset of the MP4 file that a motion photo carries, which may also be a HEIC or AVIF file."""
    found = _CLIP.search(data, 1)
    return found.start() if found else None


def jpeg_starts(data: bytes) -> Iterator[int]:
    """The offsets of the JPEGs that a file holds one after another, as an MPO file does."""
    start = 0
    while True:
        yield start
        found = _NEXT_PICTURE.finditer(data, jpeg_end(data, start))
        # Any long trailer holds those four bytes by chance, but seldom a marker where their segment ends.
        starts = (each.start() for each in found if data.startswith(b"\xff", _segment_end(data, each.end())))
        if not (start := next(starts, 0)):
            return


def _segment_end(data: bytes, length_offset: int) -> int:
    return length_offset + int.from_bytes(data[length_offset : length_offset + 2])
