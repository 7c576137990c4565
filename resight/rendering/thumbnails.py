"""Makes the pictures that people are shown from stored keyframes: stills, and thumbnails of objects."""

from io import BytesIO
from typing import TYPE_CHECKING

from PIL import Image, ImageFilter

from resight.storage.blobs import Blobs
from resight.storage.packs import jpeg_at, read_keyframes
from resight.v1 import analysis_pb2
from resight.v1.stored_pb2 import Analysis, EntryContents

if TYPE_CHECKING:
    from resight.vision.instance_search.example_files import Box
BLURRED_SIDE = 24
"""A blurred picture keeps this many pixels of its long side: enough for colours, too few for content."""


class Keyframes:
    """Reads stored keyframes for a front end. It is safe to share between threads."""

    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs

    def jpeg_at(self, analysis: Analysis, time_s: float) -> bytes:
        """Return the keyframe that stands for a time in a video."""
        return jpeg_at(self._blobs, analysis, time_s)


def decoded(keyframe: analysis_pb2.Keyframe, blobs: Blobs) -> Image.Image:
    """Read a keyframe and decode it at once, so that damage shows here and not where it is drawn."""
    picture = Image.open(BytesIO(next(read_keyframes(blobs, [keyframe]))))
    picture.load()
    return picture


def largest_box(analysis: Analysis | EntryContents, object_id: str) -> analysis_pb2.Box | None:
    """Return an object's largest box in a keyframe, or None if its video was replaced or deleted."""
    times = {keyframe.time_s for keyframe in analysis.keyframes}
    tracklets = (
        each for found in analysis.objects if found.object_id == object_id for each in found.tracklets
    )
    seen = (box for tracklet in tracklets for box in tracklet.boxes if box.time_s in times)
    return max(seen, key=lambda box: box.w * box.h, default=None)


def largest_view(analysis: Analysis | EntryContents, object_id: str, blobs: Blobs) -> Image.Image | None:
    box = largest_box(analysis, object_id)
    if box is None:
        return None
    keyframe = next(each for each in analysis.keyframes if each.time_s == box.time_s)
    picture = decoded(keyframe, blobs)
    width, height = picture.size
    return picture.crop((box.x * width, box.y * height, (box.x + box.w) * width, (box.y + box.h) * height))


def thumbnail(analysis: Analysis | EntryContents, object_id: str, blobs: Blobs, long_side: int) -> bytes:
    """Return a JPEG of an object, or no bytes if the object is gone."""
    jpeg = BytesIO()
    if view := largest_view(analysis, object_id, blobs):
        view.thumbnail((long_side, long_side))
        view.save(jpeg, "JPEG", quality=80)
    return jpeg.getvalue()


def still(jpeg: bytes, long_side: int, box: "Box | None" = None, blurred: bool = False) -> bytes:
    """Return a JPEG of a keyframe, or of the part under a box. It is never enlarged."""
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


def _corners(box: "Box", width: int, height: int) -> tuple[int, int, int, int]:
    """Return a box's corners in pixels, within the picture and at least a pixel apart."""

    def span(start: float, length: float, side: int) -> tuple[int, int]:
        first = min(max(round(start * side), 0), side - 1)
        return first, min(max(round((start + length) * side), first + 1), side)

    (left, right), (top, bottom) = span(box[0], box[2], width), span(box[1], box[3], height)
    return left, top, right, bottom
