"""Keyframes that have local features: which are chosen, and how they are stored.

Each frame's record stands alone, so any run of them can be read by its range of bytes.
"""

import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from resight.errors import StoreError
from resight.models.arrays import Array
from resight.settings.search import FeatureSettings
from resight.video.results import Keyframe
from resight.vision.local_features import vocabulary
from resight.vision.local_features.features import LocalFeatures, extract

FORMAT = b"RLF" + bytes([1, vocabulary.VERSION])
_HEADER = struct.Struct("<5sdIHHI")
"""Format, time, shot, width, height and the number of points."""
_POINT = np.dtype(
    [("descriptor", "i1", vocabulary.DIMENSIONS), ("word", "<u4"), ("place", "<u2", 2), ("shape", "u1", 2)]
)
_PLACE_STEPS = 65535
_SIZE_STEPS_AN_OCTAVE = 24
_ANGLE_STEP = 2 * np.pi / 256


@dataclass(frozen=True, slots=True)
class DescribedFrame:
    """A keyframe that has local features."""

    time_s: float
    shot: int
    features: LocalFeatures


def choose_frames(
    times_s: Sequence[float], shots: Sequence[int], settings: FeatureSettings, popups: Sequence[int] = ()
) -> list[int]:
    """Which of a video's keyframes to describe: the nearest to the middle of each stretch of a shot.

    The keyframes numbered in `popups` are described too, each in place of any that follows it closely.
    So is the start of a shot that a pop-up soon changes, since the cut may have been an overlay's coming.
    """
    times, chosen = np.asarray(times_s), []
    for members in np.split(np.arange(len(times)), np.flatnonzero(np.diff(shots)) + 1):
        if len(members):
            own = times[members]
            count = max(1, round((own[-1] - own[0]) / settings.gap_s))
            middles = own[0] + (np.arange(count) + 0.5) * (own[-1] - own[0]) / count
            chosen += np.unique(np.interp(middles, own, members).round()).astype(int).tolist()
    kept, ordered_shots = set(chosen), np.asarray(shots)
    for popup in popups:
        stop = int(np.searchsorted(times, times[popup] + settings.gap_s / 2))
        kept.difference_update(number for number in range(popup, stop) if shots[number] == shots[popup])
        start = int(np.searchsorted(ordered_shots, shots[popup]))
        if kept.isdisjoint(range(start, popup)) and times[popup] - times[start] < settings.gap_s:
            kept.add(start)
    return sorted(kept.union(popups))


def describe_frames(keyframes: Iterable[Keyframe], settings: FeatureSettings) -> Iterator[DescribedFrame]:
    """Describe each keyframe given, which should be those that `choose_frames` names."""
    for keyframe in keyframes:
        yield DescribedFrame(keyframe.time_s, keyframe.shot, extract(decoded(keyframe), settings))


def decoded(keyframe: Keyframe, mode: int = cv2.IMREAD_GRAYSCALE) -> Array:
    """Decode a keyframe's JPEG, in grey by default. Raises StoreError if it is damaged."""
    pixels = cv2.imdecode(np.frombuffer(keyframe.jpeg, np.uint8), mode)
    if pixels is None:
        raise StoreError(f"the stored keyframe at {keyframe.time_s:.2f} s is damaged")
    return pixels


def pack_frame(frame: DescribedFrame) -> bytes:
    """Write one frame as a record: a header, and then 42 bytes for each point."""
    features = frame.features
    rows = np.empty(len(features), _POINT)
    rows["descriptor"], rows["word"] = features.descriptors, features.words
    places = features.points[:, :2] / (features.width, features.height)
    rows["place"] = (places.clip(0, 1) * _PLACE_STEPS).round()
    rows["shape"][:, 0] = (np.log2(features.points[:, 2]) * _SIZE_STEPS_AN_OCTAVE).round().clip(0, 255)
    rows["shape"][:, 1] = (features.points[:, 3] / _ANGLE_STEP).round() % 256
    header = _HEADER.pack(FORMAT, frame.time_s, frame.shot, features.width, features.height, len(rows))
    return header + rows.tobytes()


def pack_frames(frames: Iterable[DescribedFrame]) -> bytes:
    return b"".join(map(pack_frame, frames))


def unpack_frames(data: bytes) -> list[DescribedFrame]:
    """Read one or more whole records. Raises StoreError if they are damaged or of another version."""
    frames, offset = [], 0
    while offset < len(data):
        try:
            version, time_s, shot, width, height, count = _HEADER.unpack_from(data, offset)
            if version != FORMAT:
                raise StoreError("stored local features are of another version: ingest the video again")
            rows = np.frombuffer(data, _POINT, count, offset + _HEADER.size)
        except (struct.error, ValueError) as error:
            raise StoreError("stored local features are cut short") from error
        offset += _HEADER.size + rows.nbytes
        points = np.empty((count, 4), np.float32)
        points[:, 0] = rows["place"][:, 0] * np.float32(width / _PLACE_STEPS)
        points[:, 1] = rows["place"][:, 1] * np.float32(height / _PLACE_STEPS)
        points[:, 2] = np.exp2(rows["shape"][:, 0] / np.float32(_SIZE_STEPS_AN_OCTAVE))
        points[:, 3] = rows["shape"][:, 1] * np.float32(_ANGLE_STEP)
        frames.append(
            DescribedFrame(
                time_s, shot, LocalFeatures(width, height, points, rows["descriptor"], rows["word"])
            )
        )
    return frames
