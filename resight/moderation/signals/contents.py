"""Reads the chunks and footage of an entry or an upload, from the places that its own message lists."""

from collections.abc import Iterator
from functools import partial

from resight.copies.stored_footage import footage_from
from resight.storage.blobs import Blobs
from resight.storage.messages import VideoOrEntry
from resight.storage.packs import load_keyframes, read_part
from resight.v1 import analysis_pb2
from resight.v1.stored_pb2 import EntryContents
from resight.video.results import Keyframe
from resight.vision.copy_alignment.footage import Footage
from resight.vision.local_features.chunks import FeatureChunk, StoredChunk
from resight.vision.local_features.described_frames import unpack_frames


def read_chunk(place: analysis_pb2.Chunk, blobs: Blobs) -> FeatureChunk:
    return FeatureChunk(place.start_s, place.end_s, unpack_frames(read_part(blobs, place)))


def stored_chunks(contents: VideoOrEntry, blobs: Blobs) -> Iterator[StoredChunk]:
    def keyframes_of(place: analysis_pb2.Chunk) -> list[Keyframe]:
        in_shot = (each for each in contents.keyframes if each.shot == place.shot)
        return list(
            load_keyframes(blobs, [each for each in in_shot if place.start_s <= each.time_s <= place.end_s])
        )

    video_id = "" if isinstance(contents, EntryContents) else contents.upload.video_id
    for place in contents.chunks:
        yield StoredChunk(video_id, read_chunk(place, blobs), partial(keyframes_of, place))


def footage_of(contents: VideoOrEntry, blobs: Blobs) -> Footage:
    def chunks_between(start_s: float, end_s: float) -> Iterator[FeatureChunk]:
        places = (each for each in contents.chunks if each.start_s <= end_s and each.end_s >= start_s)
        return (read_chunk(place, blobs) for place in places)

    return footage_from(contents, chunks_between, lambda: contents.keyframes, blobs)
