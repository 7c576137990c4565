"""An object match on its way into the catalog, and the id that it gets."""

import hashlib
import json
from dataclasses import dataclass

from resight.storage.catalog.analyses import ObjectKey
from resight.v1.analysis_pb2 import Tracklet
from resight.v1.match_pb2 import ObjectMatch


@dataclass(frozen=True, slots=True)
class MatchCandidate:
    """A match, with the revision of the other video that it was found in."""

    match: ObjectMatch
    other_revision: int


def match_id(one: ObjectKey, other: ObjectKey) -> str:
    pair = sorted((key.video_id, key.object_id) for key in (one, other))
    return hashlib.sha256(json.dumps(pair).encode()).hexdigest()[:32]


def object_id(video_id: str, first: Tracklet) -> str:
    box = first.boxes[0]
    identity = repr((video_id, first.label, box.time_s, box.x, box.y, box.w, box.h))
    return hashlib.sha256(identity.encode()).hexdigest()[:16]
