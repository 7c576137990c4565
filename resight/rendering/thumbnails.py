"""A picture of an object, cut from its video's keyframes."""

from io import BytesIO

from PIL import Image

from resight.storage.blobs import Blobs
from resight.storage.packs import read_keyframes
from resight.v1.analysis_pb2 import Box
from resight.v1.stored_pb2 import Analysis, EntryContents


def largest_box(analysis: Analysis | EntryContents, object_id: str) -> Box | None:
    """In a keyframe. None if the video has been replaced or deleted since the object was named."""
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
    picture = Image.open(BytesIO(next(read_keyframes(blobs, [keyframe]))))
    width, height = picture.size
    return picture.crop((box.x * width, box.y * height, (box.x + box.w) * width, (box.y + box.h) * height))


def thumbnail(analysis: Analysis | EntryContents, object_id: str, blobs: Blobs, long_side: int) -> bytes:
    """A JPEG, or nothing if the object is gone."""
    jpeg = BytesIO()
    if view := largest_view(analysis, object_id, blobs):
        view.thumbnail((long_side, long_side))
        view.save(jpeg, "JPEG", quality=80)
    return jpeg.getvalue()
