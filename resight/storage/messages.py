"""Types for the functions that serve several of the stored messages, and the places that those name."""

from collections.abc import Iterator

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
