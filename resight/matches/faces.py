"""Puts the faces of a video's major people in the index, if the operator has turned faces on.

The matcher does this from the keyframes, so that no face vector is ever in a message or a blob.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from resight.models.arrays import Array, Picture
from resight.models.faces import face_model_id, face_networks
from resight.settings import Settings
from resight.storage.catalog import analyses
from resight.storage.catalog.analyses import MajorObject
from resight.storage.index.objects import FaceIndex
from resight.storage.messages import VideoOrEntry
from resight.storage.packs import read_keyframes
from resight.storage.stores import Stores
from resight.storage.vision_messages import decode_picture, read_tracklet
from resight.vision.detection.boxes import area, interpolate
from resight.vision.reid.faces import describe_face
from resight.vision.reid.kinds import kind_of
from resight.vision.reid.majors import choose_views

MAX_VIEWS = 3
"""A person's face is sought in at most this many keyframes."""


def face_index(settings: Settings, stores: Stores) -> FaceIndex | None:
    folder = settings.face_models
    return FaceIndex(stores.index().collections, face_model_id(folder)) if folder else None


def index_faces(majors: Sequence[MajorObject], settings: Settings, stores: Stores) -> None:
    """Index a face for each person among the major objects of one video."""
    people = [major.key for major in majors if kind_of(major.label) == "person"]
    if not (people and (index := face_index(settings, stores))):
        return
    analysis = analyses.analysis_of(stores.catalog, people[0].video_id)
    faces = {key: face_of(analysis, key.object_id, settings, stores) for key in people}
    index.add({key: face for key, face in faces.items() if face is not None})


def face_of(analysis: VideoOrEntry, object_id: str, settings: Settings, stores: Stores) -> Array | None:
    """Describe a person's face. Return None if faces are off, or the person shows none that is usable."""
    if not settings.face_models:
        return None
    views = _views(analysis, object_id, stores)
    return describe_face(views, face_networks(settings.face_models))


def _views(analysis: VideoOrEntry, object_id: str, stores: Stores) -> Iterator[tuple[Picture, Array, Array]]:
    """Yield the pictures where the person is largest, each with their box and those of everyone else."""
    times_s = np.array([keyframe.time_s for keyframe in analysis.keyframes])
    views = [
        (number, box)
        for found in analysis.objects
        if found.object_id == object_id
        for tracklet in map(read_tracklet, found.tracklets)
        for number, box in choose_views(tracklet, times_s, MAX_VIEWS, gap_s=1).items()
    ]
    for number, box in sorted(views, key=lambda view: -area(view[1]))[:MAX_VIEWS]:
        keyframe = analysis.keyframes[number]
        others = [
            read_tracklet(tracklet)
            for found in analysis.objects
            if found.object_id != object_id and kind_of(found.label) == "person"
            for tracklet in found.tracklets
            if tracklet.shot == keyframe.shot
        ]
        boxes = np.reshape(
            [interpolate(one.times_s, one.boxes, times_s[[number]]) for one in others], (-1, 4)
        )
        yield decode_picture(next(read_keyframes(stores.blobs, [keyframe]))), box, boxes[area(boxes) > 0]
