"""A video's chunks of local features: from its keyframes to the blobs, and from there to the index."""

from collections.abc import Iterable
from functools import partial
from itertools import islice

from resight.copies.candidates import indexed_vector
from resight.errors import StoreError
from resight.models.parallel import map_ahead
from resight.search.chunks import chunk_spans
from resight.search.frames import choose_frames, describe_frames
from resight.search.packing import pack_frames
from resight.search.terms import chunk_vector
from resight.settings import Settings
from resight.storage.blobs import Blobs
from resight.storage.catalog.chunks import chunks_of
from resight.storage.catalog.outlines import outline_of
from resight.storage.footage import open_footage
from resight.storage.keyframes import load_keyframes
from resight.storage.local_features import BATCH, read_chunks
from resight.storage.packs import PackWriter
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Chunk, Tracklets
from resight.v1.upload_pb2 import Upload


def describe_chunks(video: Tracklets, blobs: Blobs, settings: Settings) -> list[Chunk]:
    """Give some keyframes their local features, store those, and say where each chunk's are."""
    search, cores = settings.search, settings.inference.cores
    times_s, shots = [each.time_s for each in video.keyframes], [each.shot for each in video.keyframes]
    chosen = [video.keyframes[number] for number in choose_frames(times_s, shots, search.features)]
    records = map_ahead(
        lambda keyframe: pack_frames(describe_frames([keyframe], search.features)),
        load_keyframes(blobs, chosen),
        cores,
        ahead=2 * cores,
    )
    packed = (
        (Chunk(start_s=start_s, end_s=end_s, shot=own[0].shot), b"".join(islice(records, len(own))))
        for start_s, end_s, own in chunk_spans(chosen, video.shots, search.shortlist.chunk_frames)
    )
    return store_chunks(packed, video.upload, blobs)


def store_chunks(packed: Iterable[tuple[Chunk, bytes]], upload: Upload, blobs: Blobs) -> list[Chunk]:
    """Write chunks' packed frames, and return the chunks with their places filled in."""
    writer = PackWriter[Chunk](blobs, upload, "features")
    for chunk, frames in packed:
        writer.append(chunk, frames)
    return writer.finish()


def index_chunks(video_id: str, stores: Stores) -> None:
    """Write the points of the chunks that the catalog holds of a video."""
    outline = outline_of(stores.catalog, video_id)
    vector = partial(indexed_vector, open_footage(outline, stores)) if outline else chunk_vector
    stored = read_chunks(stores, chunks_of(stores.catalog, video_id))
    try:
        while batch := [(record, vector(chunk)) for record, chunk in islice(stored, BATCH)]:
            stores.chunk_index().add(batch)
    except StoreError:
        if outline_of(stores.catalog, video_id) == outline:  # else it went meanwhile, strip and all
            raise
