"""Stored chunks as a search examines them: their local features at once, and their keyframes on demand."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from resight.damage.blobs import set_aside
from resight.errors import DamagedBlobError, StoreError
from resight.storage.catalog import chunks
from resight.storage.catalog.chunks import ChunkRecord
from resight.storage.keyframes import load_keyframes
from resight.storage.stores import Stores
from resight.video.results import Keyframe
from resight.vision.local_features.chunks import Chunk, StoredChunk
from resight.vision.local_features.frames import Frame
from resight.vision.local_features.packing import unpack_frames


def open_chunks(stores: Stores, records: Sequence[ChunkRecord]) -> Iterator[StoredChunk]:
    for record, chunk in read_chunks(stores, records):
        yield StoredChunk(record.video_id, chunk, partial(_keyframes, stores, record))


def _keyframes(stores: Stores, record: ChunkRecord) -> list[Keyframe]:
    try:
        return list(load_keyframes(stores.blobs, chunks.keyframes_of(stores.catalog, record.chunk_id)))
    except DamagedBlobError as error:
        set_aside(stores, error, record.video_id)
        return []


BATCH = 64
"""Chunks that are read at once, at up to 75 kB each."""


def read_chunks(stores: Stores, records: Sequence[ChunkRecord]) -> Iterator[tuple[ChunkRecord, Chunk]]:
    """Read lazily, in the order given. A chunk whose video has gone or is damaged is left out."""
    for start in range(0, len(records), BATCH):
        batch = records[start : start + BATCH]
        packed = dict(_read_batch(stores, batch))
        for record in batch:
            if record in packed and (frames := _unpacked(stores, record, packed[record])) is not None:
                yield record, Chunk(record.start_s, record.end_s, frames)


def _read_batch(stores: Stores, records: Iterable[ChunkRecord]) -> Iterator[tuple[ChunkRecord, bytes]]:
    by_blob = defaultdict(list)
    for record in records:
        by_blob[record.blob].append(record)
    for blob, own in by_blob.items():
        try:
            parts = stores.blobs.get_ranges(blob, [each.offset for each in own], [each.size for each in own])
        except DamagedBlobError as error:
            set_aside(stores, error, own[0].video_id)
        else:
            yield from zip(own, parts, strict=True)


def _unpacked(stores: Stores, record: ChunkRecord, packed: bytes) -> list[Frame] | None:
    try:
        return unpack_frames(packed)
    except StoreError as error:
        set_aside(stores, DamagedBlobError(record.blob, f"cannot be read: {error}"), record.video_id)
        return None
