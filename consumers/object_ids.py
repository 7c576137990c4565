"""Names objects alike in both runners, and whether their video was analysed or took over an analysis."""

import hashlib

from resight.v1.analysis_pb2 import Tracklet


def object_id(video_id: str, first: Tracklet) -> str:
    box = first.boxes[0]
    identity = repr((video_id, first.label, box.time_s, box.x, box.y, box.w, box.h))
    return hashlib.sha256(identity.encode()).hexdigest()[:16]
