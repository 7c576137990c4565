"""Pictures to show, made from stored keyframes."""

from io import BytesIO

from PIL import Image, ImageFilter

from resight.vision.instance_search.example_files import Box

BLURRED_SIDE = 24
"""Pixels that a blurred picture keeps of its long side: enough for its colours, too few for its content."""


def still(jpeg: bytes, long_side: int, box: Box | None = None, blurred: bool = False) -> bytes:
    """A JPEG of a keyframe, or of the part under a box, that is never enlarged."""
    picture: Image.Image = Image.open(BytesIO(jpeg))
    if max(picture.size) <= long_side and not (box or blurred):
        return jpeg
    if not box:
        picture.thumbnail((long_side, long_side))  # which decodes no more than it needs
    if blurred:  # before the crop, or small boxes would show it piece by piece
        size = picture.size
        picture.thumbnail((BLURRED_SIDE, BLURRED_SIDE))
        picture = picture.convert("RGB").filter(ImageFilter.GaussianBlur(1))
        picture = picture.resize(size, Image.Resampling.BILINEAR)
    if box:
        picture = picture.crop(_corners(box, *picture.size))
        picture.thumbnail((long_side, long_side))
    encoded = BytesIO()
    picture.convert("RGB").save(encoded, "JPEG", quality=85)
    return encoded.getvalue()


def _corners(box: Box, width: int, height: int) -> tuple[int, int, int, int]:
    """Within the picture, and at least a pixel apart."""

    def span(start: float, length: float, side: int) -> tuple[int, int]:
        first = min(max(round(start * side), 0), side - 1)
        return first, min(max(round((start + length) * side), first + 1), side)

    (left, right), (top, bottom) = span(box[0], box[2], width), span(box[1], box[3], height)
    return left, top, right, bottom
