"""Local features in blobs: chunk after chunk, packed together so that a bucket sees few requests."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from resight.errors import DamagedBlobError, StoreError
from resight.search.chunks import Chunk
from resight.search.frames import Frame
from resight.search.packing import unpack_frames
from resight.storage.catalog.chunks import ChunkRecord
from resight.storage.damage import set_aside
from resight.storage.stores import Stores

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
