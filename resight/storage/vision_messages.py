"""Between the messages and the arrays that the vision code works on."""

import cv2
import numpy as np

from resight.models.arrays import Array, Picture
from resight.v1 import analysis_pb2
from resight.vision.tracking.tracklets import Tracklet

_BOX_DECIMALS = 4


def decode_picture(jpeg: bytes) -> Picture:
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))


def decode_grey(jpeg: bytes, shrunk: bool = False) -> Array:
    """A shrunk picture has a quarter of the width and height."""
    mode = cv2.IMREAD_REDUCED_GRAYSCALE_4 if shrunk else cv2.IMREAD_GRAYSCALE
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), mode))


def tracklet_message(tracklet: Tracklet) -> analysis_pb2.Tracklet:
    rows = zip(tracklet.times_s.tolist(), tracklet.boxes.round(_BOX_DECIMALS).tolist(), strict=True)
    return analysis_pb2.Tracklet(
        shot=tracklet.shot,
        label=tracklet.label,
        score=tracklet.score,
        doubtful=tracklet.is_doubtful,
        boxes=[analysis_pb2.Box(time_s=time_s, x=x, y=y, w=w, h=h) for time_s, (x, y, w, h) in rows],
        track=tracklet.track,
    )


def read_tracklet(message: analysis_pb2.Tracklet) -> Tracklet:
    rows = np.array([[box.time_s, box.x, box.y, box.w, box.h] for box in message.boxes])
    track = message.track if message.HasField("track") else None
    return Tracklet(
        message.shot, message.label, message.score, rows[:, 0], rows[:, 1:], message.doubtful, track
    )
