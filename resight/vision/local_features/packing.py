"""Frames as bytes. Each frame's record stands alone, so any run of them can be read by its range."""

import struct
from collections.abc import Iterable

import numpy as np

from resight.errors import StoreError
from resight.vision.local_features import vocabulary
from resight.vision.local_features.features import Features
from resight.vision.local_features.frames import Frame

FORMAT = b"RLF" + bytes([1, vocabulary.VERSION])
_HEADER = struct.Struct("<5sdIHHI")
"""Format, time, shot, width, height and the number of points."""
_POINT = np.dtype(
    [("descriptor", "i1", vocabulary.DIMENSIONS), ("word", "<u4"), ("place", "<u2", 2), ("shape", "u1", 2)]
)
_PLACE_STEPS = 65535
_SIZE_STEPS_AN_OCTAVE = 24
_ANGLE_STEP = 2 * np.pi / 256


def pack_frame(frame: Frame) -> bytes:
    features = frame.features
    rows = np.empty(len(features), _POINT)
    rows["descriptor"], rows["word"] = features.descriptors, features.words
    places = features.points[:, :2] / (features.width, features.height)
    rows["place"] = (places.clip(0, 1) * _PLACE_STEPS).round()
    rows["shape"][:, 0] = (np.log2(features.points[:, 2]) * _SIZE_STEPS_AN_OCTAVE).round().clip(0, 255)
    rows["shape"][:, 1] = (features.points[:, 3] / _ANGLE_STEP).round() % 256
    header = _HEADER.pack(FORMAT, frame.time_s, frame.shot, features.width, features.height, len(rows))
    return header + rows.tobytes()


def pack_frames(frames: Iterable[Frame]) -> bytes:
    return b"".join(map(pack_frame, frames))


def unpack_frames(data: bytes) -> list[Frame]:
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
        frames.append(Frame(time_s, shot, Features(width, height, points, rows["descriptor"], rows["word"])))
    return frames
