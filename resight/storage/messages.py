"""What the stored messages share: types that stand for several of them, their places in blobs, and times."""

from collections.abc import Iterator

from google.protobuf.timestamp_pb2 import Timestamp

from resight.v1.analysis_pb2 import Chunk, Features, Keyframe, StripPiece
from resight.v1.recognition_stored_pb2 import ModelFile
from resight.v1.sound_pb2 import SoundTrack
from resight.v1.stored_pb2 import Analysis, EntryContents, HoldContents

AnalysedVideo = Features | Analysis
"""An uploaded video, as the features stage gave it or as the catalog holds it."""

VideoOrEntry = AnalysedVideo | EntryContents
"""An uploaded video or a bank's entry. Both have media, shots, keyframes, objects and chunks."""

WithKeyframes = VideoOrEntry | HoldContents
"""Any message that has shots and keyframes."""


def places_in(message: WithKeyframes) -> Iterator[Keyframe | Chunk | StripPiece | SoundTrack | ModelFile]:
    """Yield each part of a message that names a range of bytes in a blob."""
    yield from message.keyframes
    if not isinstance(message, HoldContents):
        yield from message.chunks
        yield from message.media.strip
        yield from message.media.sound.tracks
    if isinstance(message, EntryContents):
        yield from message.classifier.files


def timestamp(time_s: float) -> Timestamp:
    stamp = Timestamp()
    stamp.FromMicroseconds(round(time_s * 1e6))
    return stamp
