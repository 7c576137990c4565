"""Runs a whole-frame network over a video's sampled keyframes, and keeps what it gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from resight.models.arrays import Array, Picture
from resight.models.parallel import map_ahead
from resight.settings import Settings
from resight.storage.derived import DerivedData
from resight.storage.messages import VideoOrEntry
from resight.storage.packs import read_keyframes
from resight.storage.stores import Stores
from resight.storage.vision_messages import decode_picture
from resight.v1 import recognition_stored_pb2 as stored
from resight.v1.match_pb2 import Segment
from resight.vision.recognition.sampling import sample_keyframes, without_repeats

SAMPLING_VERSION = 1
"""Raise it whenever other keyframes would be sampled."""

Network = Callable[[Picture], Array]


@dataclass(frozen=True, slots=True)
class FrameOutputs:
    times_s: Array
    """Each keyframe's row holds the start of the seconds that it stands for, its own time, and their end."""
    outputs: Array

    @classmethod
    def parse(cls, content: bytes) -> Self:
        message = stored.FrameOutputs.FromString(content)
        times_s = np.array(message.times_s).reshape(-1, 3)
        return cls(times_s, from_bytes(message.outputs).reshape(len(times_s), -1))

    def serialise(self) -> bytes:
        times_s, outputs = self.times_s.ravel().tolist(), as_bytes(self.outputs)
        return stored.FrameOutputs(times_s=times_s, outputs=outputs).SerializeToString()

    def at(self, time_s: float) -> Array:
        """Return the output of the keyframe that is nearest to a time."""
        output: Array = self.outputs[np.abs(self.times_s[:, 1] - time_s).argmin()]
        return output

    def segments(self, chosen: Array) -> list[Segment]:
        """Join the seconds of the keyframes that a mask chooses."""
        segments: list[Segment] = []
        for start_s, _, end_s in self.times_s[chosen].tolist():
            if segments and start_s <= segments[-1].end_s:
                segments[-1].end_s = end_s
            else:
                segments.append(Segment(start_s=start_s, end_s=end_s))
        return segments


def as_bytes(outputs: Array) -> bytes:
    return outputs.astype("<f2").tobytes()


def from_bytes(content: bytes) -> Array:
    return np.frombuffer(content, "<f2").astype(np.float32)


def name_for(model_id: str) -> str:
    """Name the outputs of a model, as they are sampled now."""
    return f"{model_id} sampling {SAMPLING_VERSION}"


def kept_outputs(name: str, load: Callable[[], Network], settings: Settings, stores: Stores) -> DerivedData:
    """Keep a network's serialised `FrameOutputs` for each video. It is loaded only if a video lacks them."""

    def derive(video: VideoOrEntry, tick: Callable[[], None]) -> bytes:
        network, workers = load(), settings.inference.workers
        samples = list(sample_keyframes(video.shots, video.keyframes))
        keyframes = [video.keyframes[each.keyframe] for each in samples]
        pictures = without_repeats(samples, map(decode_picture, read_keyframes(stores.blobs, keyframes)))
        results = map_ahead(
            lambda each: each if each is None else network(each), pictures, workers, 2 * workers
        )
        times_s: list[list[float]] = []
        outputs = []
        for sample, keyframe, output in zip(samples, keyframes, results, strict=True):
            tick()
            if output is None:
                times_s[-1][2] = sample.end_s
            else:
                times_s.append([sample.start_s, keyframe.time_s, sample.end_s])
                outputs.append(output)
        return FrameOutputs(np.array(times_s), np.array(outputs)).serialise()

    return DerivedData(stores, name, derive, settings.inference.cores)
