"""Reads an example picture as people really save them."""

import cv2
import numpy as np

from resight.errors import PictureError
from resight.models.arrays import Array, Picture
from resight.settings.search import ExampleSettings
from resight.video.images import decode_picture
from resight.video.picture import BLANK_RANGE, MIN_SHARE, OPAQUE, composite
from resight.vision.detection.boxes import clipped, crop
from resight.vision.local_features.features import scaled

LONG_SIDE = 1024
"""An example is never described with a longer side than this, in pixels."""
BOX_ROUNDING = 0.01
WHITE, BLACK = 255, 0
SHADES = (WHITE, BLACK, 128, 192, 64)
"""The greys that a transparent example may be laid on, in order of preference."""
MIN_CONTRAST = 55
"""Grey levels by which an outline must differ from its background to be seen."""
LOST_SHARE = 0.02
"""Share of an outline that may be lost for the sake of a preferred grey."""

Box = tuple[float, float, float, float]

MAX_PIXELS = 120_000_000
"""A larger picture is refused before it is decoded."""
MIN_SIDE = 16
"""A picture or box that is narrower than this many pixels is refused."""


def read_picture(data: bytes, settings: ExampleSettings, box: Box | None = None) -> Picture:
    """The picture as a viewer shows it, or the part under a box. Raises PictureError if it is of no use."""
    return read_flattenings(data, settings, box)[0]


def read_flattenings(data: bytes, settings: ExampleSettings, box: Box | None = None) -> list[Picture]:
    """Read a picture as `read_picture` does, and a transparent one also on white and on black."""
    if not data:
        raise PictureError("the picture is unreadable: the file is empty")
    if len(data) > settings.max_bytes:
        raise PictureError(f"the picture is too large: the limit is {settings.max_bytes:,} bytes")
    decoded = decode_picture(data, MAX_PIXELS, LONG_SIDE * (4 if box else 2))
    if not decoded.is_whole:
        raise PictureError("the picture is unreadable: it is cut short")
    pixels = decoded.pixels if box is None else crop(decoded.pixels, checked_box(box))
    flattenings = _flattenings(pixels) if pixels.shape[2] == 4 else [pixels]
    height, width = flattenings[0].shape[:2]
    if min(height, width) < MIN_SIDE:
        raise PictureError(
            f"the {'box' if box else 'picture'} is too small: {width} × {height} pixels, "
            f"where each side needs {MIN_SIDE}"
        )
    if max(height, width) > LONG_SIDE:
        flattenings = [scaled(each, LONG_SIDE) for each in flattenings]
    if not (visible := [each for each in flattenings if np.ptp(each, axis=(0, 1)).max() >= BLANK_RANGE]):
        raise PictureError(f"the {'box' if box else 'picture'} is blank: it is all of one colour")
    return [np.ascontiguousarray(each[:, :, ::-1]) for each in visible]


def checked_box(box: Box) -> Array:
    """Raises PictureError for a box that is empty or reaches outside a picture."""
    given = np.array(box, float)
    if not (np.abs(given - clipped(given)) <= BOX_ROUNDING).all() or min(box[2:]) <= 0:
        raise PictureError(f"the box {box} is not within the picture: give x, y, w, h in 0..1")
    return given


def _flattenings(rgba: Array) -> list[Array]:
    """Trim transparent margins, and lay what is left on the grey that shows it best, then on the others."""
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(rgba[..., 3]))
    if not width:
        raise PictureError("the picture is blank: it is wholly transparent")
    rgba = rgba[top : top + height, left : left + width]
    rgb, alpha = np.ascontiguousarray(rgba[..., :3]), np.ascontiguousarray(rgba[..., 3])
    if np.mean(alpha < OPAQUE) < MIN_SHARE:
        return [composite(rgb, alpha, WHITE)]
    shades = dict.fromkeys((_best_shade(rgb, alpha), WHITE, BLACK))
    return [composite(rgb, alpha, shade) for shade in shades]


def _best_shade(rgb: Array, alpha: Array) -> int:
    """A part is lost if its outline has the background's shade, so black and white parts call for grey."""
    solid = alpha > alpha.max() // 2
    outline = solid & (cv2.erode(alpha, np.ones((5, 5), np.uint8)) < OPAQUE)
    levels = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)[outline if outline.any() else solid].astype(int)
    lost = {shade: np.mean(np.abs(levels - shade) < MIN_CONTRAST) for shade in SHADES}
    return next(shade for shade in SHADES if lost[shade] <= min(lost.values()) + LOST_SHARE)
