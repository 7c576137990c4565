"""Packs keyframes, chunks and strips into a few blobs, so that a bucket sees few requests."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Generic, TypeVar

from resight.errors import DamagedBlobError
from resight.storage.blobs import Blobs, is_verifiable
from resight.storage.messages import WithKeyframes
from resight.v1.analysis_pb2 import Chunk, Keyframe, StripPiece
from resight.v1.upload_pb2 import Upload
from resight.video import results

PACK_BYTES = 4 << 20
"""A pack closes at this size, some dozens of keyframes. It bounds what a writer or reader holds."""

_Place = TypeVar("_Place", Keyframe, Chunk, StripPiece)


class PackWriter(Generic[_Place]):
    """Packs one kind of thing from one upload, and fills in each message's blob, offset and size."""

    def __init__(self, blobs: Blobs, upload: Upload, kind: str) -> None:
        self._blobs, self._upload, self._kind = blobs, upload, kind
        self._stored: list[_Place] = []
        self._waiting: list[_Place] = []
        self._pack = bytearray()

    def append(self, place: _Place, content: bytes) -> None:
        place.offset, place.size = len(self._pack), len(content)
        self._waiting.append(place)
        self._pack += content
        if len(self._pack) >= PACK_BYTES:
            self._store_pack()

    def finish(self) -> list[_Place]:
        """Store what is left, and say where everything is."""
        if self._waiting:
            self._store_pack()
        return self._stored

    def _store_pack(self) -> None:
        path = self._blobs.put(self._upload, self._kind, bytes(self._pack))
        for place in self._waiting:
            place.blob = path
        self._stored += self._waiting
        self._waiting, self._pack = [], bytearray()


class KeyframeWriter(PackWriter[Keyframe]):
    """Packs one upload's keyframes as the decoder yields them."""

    def __init__(self, blobs: Blobs, upload: Upload) -> None:
        super().__init__(blobs, upload, "keyframes")

    def add(self, keyframe: results.Keyframe) -> None:
        self.append(
            Keyframe(
                time_s=keyframe.time_s,
                shot=keyframe.shot,
                is_popup=keyframe.is_popup,
                hue_rotation=keyframe.hue_rotation,
            ),
            keyframe.jpeg,
        )


def read_part(blobs: Blobs, place: Chunk | StripPiece) -> bytes:
    [part] = blobs.get_ranges(place.blob, [place.offset], [place.size])
    return part


def read_keyframes(blobs: Blobs, keyframes: Sequence[Keyframe]) -> Iterator[bytes]:
    """Yield the JPEGs in the order given, reading one pack at a time. Order of time is the cheapest."""
    for path, run in groupby(keyframes, key=lambda keyframe: keyframe.blob):
        packed = list(run)
        jpegs = blobs.get_ranges(path, [each.offset for each in packed], [each.size for each in packed])
        if not is_verifiable(path) and not all(map(_is_jpeg, jpegs)):
            raise DamagedBlobError(path, "is changed")
        yield from jpegs


def load_keyframes(blobs: Blobs, keyframes: Sequence[Keyframe]) -> Iterator[results.Keyframe]:
    """Yield the keyframes as the decoder gave them, each with its time and shot."""
    for keyframe, jpeg in zip(keyframes, read_keyframes(blobs, keyframes), strict=True):
        yield results.Keyframe(keyframe.time_s, keyframe.shot, jpeg)


def jpeg_at(blobs: Blobs, analysis: WithKeyframes, time_s: float) -> bytes:
    return next(read_keyframes(blobs, [nearest_keyframe(analysis, time_s)]))


def nearest_keyframe(analysis: WithKeyframes, time_s: float) -> Keyframe:
    """Choose within the shot of that time, since a nearer keyframe across a cut shows something else."""
    shot = sum(each.start_s <= time_s for each in analysis.shots) - 1
    return min(analysis.keyframes, key=lambda each: (each.shot != shot, abs(each.time_s - time_s)))


def _is_jpeg(content: bytes) -> bool:
    return content.startswith(b"\xff\xd8") and content.endswith(b"\xff\xd9")
