"""Stores and reads a banked picture: its pixels, and the points that take long to prepare."""

from dataclasses import replace

import cv2
import numpy as np

from resight.errors import DamagedBlobError, PictureError
from resight.storage.blobs import Blobs
from resight.storage.packs import load_keyframes
from resight.storage.retained_blobs import entry_folder
from resight.v1.analysis_pb2 import Chunk, Keyframe, Media
from resight.v1.stored_pb2 import EntryContents
from resight.video.frame_hashes import hash_views
from resight.vision.instance_search.example import NEAR_WORDS, PROBES, Example
from resight.vision.local_features import vocabulary
from resight.vision.local_features.described_frames import decoded

JPEG_QUALITY = 95
_POINT = np.dtype(
    [
        ("points", "<f4", 4),
        ("variant", "u1"),
        ("place", "<u2"),
        ("descriptors", "i1", vocabulary.DIMENSIONS),
        ("words", "<u4", PROBES),
        ("word_distances", "<f4", PROBES),
        ("chance", "<f4"),
    ]
)
"""A stored point has the fields of `Example`, but only its nearest words."""


def check_matchable(example: Example) -> None:
    """Raise PictureError for a picture that has neither points nor a hash, which nothing could match."""
    if not len(example.points) and not len(hash_views(cv2.cvtColor(example.picture, cv2.COLOR_BGR2GRAY))):
        raise PictureError(
            "the picture is all but blank: it has no corners, spots or larger shapes to look for"
        )


def store_example(entry_id: str, example: Example, blobs: Blobs) -> EntryContents:
    """Write a picture's blobs, and return the entry's contents."""
    example = replace(
        example, words=example.words[:, :PROBES], word_distances=example.word_distances[:, :PROBES]
    )
    points = np.zeros(len(example.points), _POINT)
    for name in _POINT.names or ():
        points[name] = getattr(example, name)
    folder = entry_folder(entry_id)
    places = (
        [Chunk(blob=blobs.keep(folder, "points", points.tobytes()), size=points.nbytes)]
        if len(points)
        else []
    )

    variants = [example.picture, *example.variants]
    jpegs = [
        cv2.imencode(".jpg", variant, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
        for variant in variants
    ]
    path = blobs.keep(folder, "keyframes", b"".join(jpegs))
    ends = np.cumsum([len(jpeg) for jpeg in jpegs]).tolist()
    return EntryContents(
        media=Media(width=example.size[0], height=example.size[1]),
        chunks=places,
        keyframes=(
            Keyframe(blob=path, offset=end - len(jpeg), size=len(jpeg))
            for jpeg, end in zip(jpegs, ends, strict=True)
        ),
    )


def has_points(contents: EntryContents) -> bool:
    """A picture with no corners or spots has no variants either. Only a whole frame's hash can match it."""
    return len(contents.keyframes) > 1


def read_points(entry_id: str, contents: EntryContents, blobs: Blobs) -> Example:
    """Read enough to match frames with. The picture has a size, but no pixels and no variants."""
    path = contents.chunks[0].blob if contents.chunks else _unhashed_points_path(entry_id)
    stored = blobs.get(path) if has_points(contents) else b""
    points = np.frombuffer(stored, _POINT, len(stored) // _POINT.itemsize)
    if points.nbytes != len(stored) or (points["variant"] >= len(contents.keyframes) - 1).any():
        raise DamagedBlobError(path, "is cut short or changed")
    blank = np.broadcast_to(np.uint8(0), (contents.media.height, contents.media.width, 3))
    return Example(blank, (), **{name: np.ascontiguousarray(points[name]) for name in _POINT.names or ()})


def with_variants(example: Example, contents: EntryContents, blobs: Blobs) -> Example:
    """Add the pixels. The first keyframe is the picture in colour, and the rest are its variants."""
    return replace(example, variants=tuple(map(decoded, load_keyframes(blobs, contents.keyframes[1:]))))


def read_whole(entry_id: str, contents: EntryContents, blobs: Blobs) -> Example:
    """Read enough to search the index with: each point has all its near words again."""
    example = with_variants(read_points(entry_id, contents, blobs), contents, blobs)
    words, distances = vocabulary.vocabulary().near_words(example.descriptors, NEAR_WORDS)
    return replace(example, words=words, word_distances=distances)


def _unhashed_points_path(entry_id: str) -> str:
    """Say where resight 0.1 kept the points, which have no place in such an entry's contents."""
    return f"{entry_folder(entry_id)}/{vocabulary.VERSION}.points"
