"""Many small things in a few blobs, so that a bucket sees few requests."""

from typing import Generic, TypeVar

from resight.storage.blobs import Blobs
from resight.v1.analysis_pb2 import Chunk, Keyframe, StripPiece
from resight.v1.upload_pb2 import Upload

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
