"""Hashes what is stored without frame hashes: a banked picture, or a video that resight 0.1 analysed."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from resight.errors import PictureError
from resight.models.arrays import Array
from resight.moderation.signals.contents import footage_of
from resight.storage.blobs import Blobs
from resight.storage.messages import VideoOrEntry
from resight.storage.packs import load_keyframes
from resight.v1.analysis_pb2 import Keyframe, Media
from resight.v1.stored_pb2 import EntryContents
from resight.video.frame_hashes import FRAME_HASH, hash_views
from resight.video.results import STRIP_RATE
from resight.vision.instance_search.example import Example
from resight.vision.local_features.described_frames import decoded


def lacks_hashes(media: Media) -> bool:
    """Whether resight 0.1 analysed a video. A later analysis has renditions, and no hashes only if blank."""
    return not (media.frame_hashes or media.renditions)


def check_matchable(example: Example) -> None:
    """Raises PictureError for a picture that has neither points nor a hash, which nothing could match."""
    if not len(example.points) and not len(hash_views(cv2.cvtColor(example.picture, cv2.COLOR_BGR2GRAY))):
        raise PictureError(
            "the picture is all but blank: it has no corners, spots or larger shapes to look for"
        )


def hash_picture(contents: EntryContents, blobs: Blobs) -> bytes:
    return _packed(_of_keyframes(contents.keyframes[:1], blobs))


def hash_video(video: VideoOrEntry, blobs: Blobs) -> bytes:
    """The keyframes are sharp, and the strip fills the time between them."""
    footage = footage_of(video, blobs)
    ticks = range(footage.ticks if video.media.strip else 0)
    strip = (_timed(footage.thumbnails(range(tick, tick + 1))[0], tick / STRIP_RATE) for tick in ticks)
    return _packed([*_of_keyframes(video.keyframes, blobs), *strip])


def _of_keyframes(keyframes: Sequence[Keyframe], blobs: Blobs) -> Iterable[Array]:
    return (_timed(decoded(each), each.time_s) for each in load_keyframes(blobs, keyframes))


def _timed(grey: Array, time_s: float) -> Array:
    views = hash_views(grey)
    views["start_s"], views["end_s"] = time_s, time_s + 1 / STRIP_RATE
    return views


def _packed(views: Iterable[Array]) -> bytes:
    frames = np.concatenate([np.zeros(0, FRAME_HASH), *views])
    return frames[np.argsort(frames["start_s"], kind="stable")].tobytes()
