"""Reads an example picture as people really save them."""

import io
import warnings

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from resight.detection.boxes import clipped, crop
from resight.errors import PictureError
from resight.models.arrays import Array, Picture
from resight.search.features import scaled
from resight.settings.search import ExampleSettings

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF")
LONG_SIDE = 1024
"""Pixels. An example is never described larger."""
MIN_RANGE = 8
"""Grey levels between the darkest and lightest pixels of a picture that is not blank."""
BOX_ROUNDING = 0.01

Box = tuple[float, float, float, float]


def read_picture(data: bytes, settings: ExampleSettings, box: Box | None = None) -> Picture:
    """The picture as a viewer shows it, or the part under a box. Raises PictureError if it is of no use."""
    pixels = np.asarray(_decode(data, settings))
    if box is not None:
        pixels = crop(pixels, _checked(box))
    if pixels.shape[2] == 4:
        pixels = _flattened(pixels)
    if min(pixels.shape[:2]) < settings.min_side:
        raise PictureError(
            f"the {'box' if box else 'picture'} is too small: {pixels.shape[1]} × {pixels.shape[0]} pixels, "
            f"where each side needs {settings.min_side}"
        )
    if max(pixels.shape) > LONG_SIDE:
        pixels = scaled(pixels, LONG_SIDE)
    if np.ptp(pixels, axis=(0, 1)).max() < MIN_RANGE:
        raise PictureError(f"the {'box' if box else 'picture'} is blank: it is all of one colour")
    return np.ascontiguousarray(pixels[:, :, ::-1])


def _decode(data: bytes, settings: ExampleSettings) -> Image.Image:
    if len(data) > settings.max_bytes:
        raise PictureError(f"the picture is too large: the limit is {settings.max_bytes:,} bytes")
    too_large = PictureError(f"the picture is too large: the limit is {settings.max_pixels:,} pixels")
    try:
        with warnings.catch_warnings(action="ignore"):
            image: Image.Image = Image.open(io.BytesIO(data), formats=FORMATS)
            if image.width * image.height > settings.max_pixels:
                raise too_large
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith(("I", "F")):
                # Pillow would clip these depths to a byte.
                levels = np.asarray(image, np.float32)
                image = Image.fromarray((levels * (255 / (levels.max() or 1))).clip(0).astype(np.uint8))
            return image.convert("RGBA" if image.has_transparency_data else "RGB")
    except Image.DecompressionBombError as error:
        raise too_large from error
    except UnidentifiedImageError as error:
        cause = f"it is none of {', '.join(FORMATS)}" if data else "the file is empty"
        raise PictureError(f"the picture is unreadable: {cause}") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise PictureError(f"the picture is unreadable: {error}") from error


def _checked(box: Box) -> Array:
    given = np.array(box, float)
    if not (np.abs(given - clipped(given)) <= BOX_ROUNDING).all() or min(box[2:]) <= 0:
        raise PictureError(f"the box {box} is not within the picture: give x, y, w, h in 0..1")
    return given


def _flattened(pixels: Array) -> Array:
    """Trim transparent margins, and lay what is left on black or white, whichever shows it better."""
    image = Image.fromarray(pixels)
    if (bounds := image.getbbox()) is None:
        raise PictureError("the picture is blank: it is wholly transparent")
    image = image.crop(bounds)
    shade = np.average(np.asarray(image.convert("L")), weights=np.asarray(image.getchannel("A")))
    page = Image.new("RGB", image.size, "black" if shade > 200 else "white")
    page.paste(image, mask=image)
    return np.asarray(page)
