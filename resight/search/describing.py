"""A video's chunks of local features: from its keyframes to the blobs."""

from collections.abc import Iterable
from itertools import islice

from resight.models.parallel import map_ahead
from resight.settings import Settings
from resight.storage.blobs import Blobs
from resight.storage.keyframes import load_keyframes
from resight.storage.packs import PackWriter
from resight.v1.analysis_pb2 import Chunk, Tracklets
from resight.v1.upload_pb2 import Upload
from resight.vision.local_features.chunks import chunk_spans
from resight.vision.local_features.frames import choose_frames, describe_frames
from resight.vision.local_features.packing import pack_frames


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
        for start_s, end_s, own in chunk_spans(chosen, video.shots, search.shortlist.chunk_frames)
    )
    return store_chunks(packed, video.upload, blobs)


def store_chunks(packed: Iterable[tuple[Chunk, bytes]], upload: Upload, blobs: Blobs) -> list[Chunk]:
    """Write chunks' packed frames, and return the chunks with their places filled in."""
    writer = PackWriter[Chunk](blobs, upload, "features")
    for chunk, frames in packed:
        writer.append(chunk, frames)
    return writer.finish()
