"""Stored chunks as a search examines them: their local features at once, and their keyframes on demand."""

from collections.abc import Iterator, Sequence
from functools import partial

from resight.errors import DamagedBlobError
from resight.search.chunks import StoredChunk
from resight.storage.catalog import chunks
from resight.storage.catalog.chunks import ChunkRecord
from resight.storage.damage import set_aside
from resight.storage.keyframes import load_keyframes
from resight.storage.local_features import read_chunks
from resight.storage.stores import Stores
from resight.video.results import Keyframe


def open_chunks(stores: Stores, records: Sequence[ChunkRecord]) -> Iterator[StoredChunk]:
    for record, chunk in read_chunks(stores, records):
        yield StoredChunk(record.video_id, chunk, partial(_keyframes, stores, record))


def _keyframes(stores: Stores, record: ChunkRecord) -> list[Keyframe]:
    try:
        return list(load_keyframes(stores.blobs, chunks.keyframes_of(stores.catalog, record.chunk_id)))
    except DamagedBlobError as error:
        set_aside(stores, error, record.video_id)
        return []
