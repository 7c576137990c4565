"""Stored chunks as a search examines them: their local features at once, and their keyframes on demand."""

from collections.abc import Iterator, Sequence
from functools import partial

from resight.errors import StoreError
from resight.search.chunks import StoredChunk
from resight.storage.catalog import chunks
from resight.storage.catalog.chunks import ChunkRecord
from resight.storage.keyframes import load_keyframes
from resight.storage.local_features import read_chunks
from resight.storage.stores import Stores
from resight.video.results import Keyframe


def open_chunks(stores: Stores, records: Sequence[ChunkRecord]) -> Iterator[StoredChunk]:
    for record, chunk in read_chunks(stores, records):
        yield StoredChunk(record.video_id, chunk, partial(_keyframes, stores, record.chunk_id))


def _keyframes(stores: Stores, chunk_id: str) -> list[Keyframe]:
    try:
        return list(load_keyframes(stores.blobs, chunks.keyframes_of(stores.catalog, chunk_id)))
    except StoreError:
        if chunks.current(stores.catalog, [chunk_id]):
            raise
        return []
