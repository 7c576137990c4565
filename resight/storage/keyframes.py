"""Keyframes in blobs, packed together so that a bucket sees few requests."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from resight.storage.blobs import Blobs
from resight.v1.analysis_pb2 import Features, Keyframe
from resight.v1.upload_pb2 import Upload
from resight.video import results

PACK_BYTES = 4 << 20
"""A pack closes at this size, some dozens of keyframes. It bounds what a writer or reader holds."""


class KeyframeWriter:
    """Packs one upload's keyframes as the decoder yields them."""

    def __init__(self, blobs: Blobs, upload: Upload) -> None:
        self._blobs = blobs
        self._upload = upload
        self._stored: list[Keyframe] = []
        self._waiting: list[Keyframe] = []
        self._pack = bytearray()

    def add(self, keyframe: results.Keyframe) -> None:
        self._waiting.append(
            Keyframe(
                time_s=keyframe.time_s, shot=keyframe.shot, offset=len(self._pack), size=len(keyframe.jpeg)
            )
        )
        self._pack += keyframe.jpeg
        if len(self._pack) >= PACK_BYTES:
            self._store_pack()

    def finish(self) -> list[Keyframe]:
        """Store what is left, and say where every keyframe is."""
        if self._waiting:
            self._store_pack()
        return self._stored

    def _store_pack(self) -> None:
        path = self._blobs.put(self._upload, "keyframes", bytes(self._pack))
        for keyframe in self._waiting:
            keyframe.blob = path
        self._stored += self._waiting
        self._waiting, self._pack = [], bytearray()


def read_keyframes(blobs: Blobs, keyframes: Sequence[Keyframe]) -> Iterator[bytes]:
    """Yield the JPEGs in the order given, reading one pack at a time. Order of time is the cheapest."""
    for path, run in groupby(keyframes, key=lambda keyframe: keyframe.blob):
        packed = list(run)
        yield from blobs.get_ranges(path, [each.offset for each in packed], [each.size for each in packed])


def load_keyframes(blobs: Blobs, keyframes: Sequence[Keyframe]) -> Iterator[results.Keyframe]:
    """The same, each with its time and shot."""
    for keyframe, jpeg in zip(keyframes, read_keyframes(blobs, keyframes), strict=True):
        yield results.Keyframe(keyframe.time_s, keyframe.shot, jpeg)


def nearest_keyframe(analysis: Features, time_s: float) -> Keyframe:
    """Of the shot that is shown at a time, since a nearer one across a cut shows something else."""
    shot = sum(each.start_s <= time_s for each in analysis.shots) - 1
    return min(analysis.keyframes, key=lambda each: (each.shot != shot, abs(each.time_s - time_s)))
