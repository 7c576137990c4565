"""A stored video as the search for copies sees it. Its blobs are read only where it is looked at."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import islice

from resight.search.stored_chunks import BATCH, read_chunks
from resight.storage.blobs import Blobs
from resight.storage.catalog.analyses import analysis_of
from resight.storage.catalog.chunks import chunks_of
from resight.storage.catalog.outlines import outline_of
from resight.storage.messages import VideoOrEntry
from resight.storage.packs import load_keyframes, read_part
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Keyframe
from resight.v1.stored_pb2 import Outline
from resight.video import results
from resight.video.results import Rendition, Shot, Summary
from resight.vision.copy_alignment.candidates import indexed_vector
from resight.vision.copy_alignment.footage import Footage, keyframes_around
from resight.vision.local_features.chunks import FeatureChunk, chunk_vector
from resight.vision.local_features.described_frames import DescribedFrame

HELD_STRETCHES = 4
"""Stretches whose features stay in memory: a candidate is often read again for the next query."""


def open_footage(outline: Outline, stores: Stores) -> Footage:
    """If the video goes meanwhile its frames are missing, and reading its strip raises StoreError."""

    def chunks_between(start_s: float, end_s: float) -> Iterator[FeatureChunk]:
        records = chunks_of(stores.catalog, outline.upload.video_id, start_s, end_s)
        own = [record for record in records if record.revision == outline.upload.revision]
        return (chunk for _, chunk in read_chunks(stores, own))

    @cache
    def keyframes() -> Sequence[Keyframe]:
        return analysis_of(stores.catalog, outline.upload.video_id).keyframes

    return footage_from(outline, chunks_between, keyframes, stores.blobs)


def index_chunks(video_id: str, stores: Stores) -> Footage | None:
    """Put a video's chunks in the index, which serves both the search by example and that for copies.

    Return the video's footage, which still holds the last pieces of the strip that were decoded.
    """
    outline = outline_of(stores.catalog, video_id)
    footage = open_footage(outline, stores) if outline else None
    vector = partial(indexed_vector, footage) if footage else chunk_vector
    stored = read_chunks(stores, chunks_of(stores.catalog, video_id))
    while batch := [(record, vector(chunk)) for record, chunk in islice(stored, BATCH)]:
        stores.chunk_index().add(batch)
    return footage


def footage_from(
    video: Outline | VideoOrEntry,
    chunks_between: Callable[[float, float], Iterator[FeatureChunk]],
    keyframes: Callable[[], Sequence[Keyframe]],
    blobs: Blobs,
) -> Footage:
    """Make the footage of a video or a bank entry, from ways to read its chunks and keyframes."""
    media = video.media

    @lru_cache(HELD_STRETCHES)
    def read_frames(start_s: float, end_s: float) -> list[DescribedFrame]:
        frames = (frame for chunk in chunks_between(start_s, end_s) for frame in chunk.frames)
        return [frame for frame in frames if start_s <= frame.time_s <= end_s]

    def read_piece(number: int) -> bytes:
        return read_part(blobs, media.strip[number])

    shots = tuple(Shot(shot.start_s, shot.end_s) for shot in video.shots)

    def read_keyframes(time_s: float) -> list[results.Keyframe]:
        return list(load_keyframes(blobs, keyframes_around(keyframes(), shots, time_s)))

    renditions = tuple(Rendition(each.name, each.start_s, each.end_s) for each in media.renditions)
    summary = Summary(media.duration_s, media.width, media.height, shots, None, renditions=renditions)
    return Footage(summary, read_frames, read_piece, read_keyframes)
