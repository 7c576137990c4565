"""A video's chunks of local features in the blobs: made from its keyframes, stored, and read back lazily."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from resight.damage.blobs import set_aside
from resight.errors import DamagedBlobError, StoreError
from resight.models.parallel import map_ahead
from resight.settings import Settings
from resight.storage.blobs import Blobs
from resight.storage.catalog import chunks
from resight.storage.catalog.chunks import ChunkRecord
from resight.storage.packs import PackWriter, load_keyframes
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Chunk, Tracklets
from resight.v1.upload_pb2 import Upload
from resight.video.results import Keyframe
from resight.vision.local_features.chunks import FeatureChunk, StoredChunk, chunk_spans
from resight.vision.local_features.described_frames import (
    DescribedFrame,
    choose_frames,
    describe_frames,
    pack_frames,
    unpack_frames,
)

BATCH = 64
"""Chunks that are read at once, at up to 75 kB each."""


def describe_chunks(video: Tracklets, blobs: Blobs, settings: Settings) -> list[Chunk]:
    """Give some keyframes their local features, store those, and say where each chunk's are."""
    search, cores = settings.search, settings.inference.cores
    times_s, shots = [each.time_s for each in video.keyframes], [each.shot for each in video.keyframes]
    popups = [number for number, each in enumerate(video.keyframes) if each.is_popup]
    chosen = [video.keyframes[number] for number in choose_frames(times_s, shots, search.features, popups)]
    records = map_ahead(
        lambda keyframe: pack_frames(describe_frames([keyframe], search.features)),
        load_keyframes(blobs, chosen),
        cores,
        ahead=2 * cores,
    )
    packed = (
        (Chunk(start_s=start_s, end_s=end_s, shot=own[0].shot), b"".join(islice(records, len(own))))
        for start_s, end_s, own in chunk_spans(chosen, video.shots)
    )
    return store_chunks(packed, video.upload, blobs)


def store_chunks(packed: Iterable[tuple[Chunk, bytes]], upload: Upload, blobs: Blobs) -> list[Chunk]:
    """Write chunks' packed frames, and return the chunks with their places filled in."""
    writer = PackWriter[Chunk](blobs, upload, "features")
    for chunk, frames in packed:
        writer.append(chunk, frames)
    return writer.finish()


def open_chunks(stores: Stores, records: Sequence[ChunkRecord]) -> Iterator[StoredChunk]:
    """Read chunks lazily, each with a way to read its keyframes when they are needed."""
    for record, chunk in read_chunks(stores, records):
        yield StoredChunk(record.video_id, chunk, partial(_keyframes, stores, record))


def _keyframes(stores: Stores, record: ChunkRecord) -> list[Keyframe]:
    try:
        return list(load_keyframes(stores.blobs, chunks.keyframes_of(stores.catalog, record.chunk_id)))
    except DamagedBlobError as error:
        set_aside(stores, error, record.video_id)
        return []


def read_chunks(stores: Stores, records: Sequence[ChunkRecord]) -> Iterator[tuple[ChunkRecord, FeatureChunk]]:
    """Read lazily, in the order given. A chunk whose video has gone or is damaged is left out."""
    for start in range(0, len(records), BATCH):
        batch = records[start : start + BATCH]
        packed = dict(_read_batch(stores, batch))
        for record in batch:
            if record in packed and (frames := _unpacked(stores, record, packed[record])) is not None:
                yield record, FeatureChunk(record.start_s, record.end_s, frames)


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


def _unpacked(stores: Stores, record: ChunkRecord, packed: bytes) -> list[DescribedFrame] | None:
    try:
        return unpack_frames(packed)
    except StoreError as error:
        set_aside(stores, DamagedBlobError(record.blob, f"cannot be read: {error}"), record.video_id)
        return None
