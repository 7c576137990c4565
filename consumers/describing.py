"""Looks at tracklets in their stored keyframes."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from resight.models.arrays import Array
from resight.models.embedder import Embedder
from resight.models.parallel import map_ahead
from resight.settings import Settings
from resight.storage.blobs import Blobs
from resight.storage.keyframes import read_keyframes
from resight.storage.vision_messages import decode_picture
from resight.v1.analysis_pb2 import Keyframe
from resight.vision.reid.kinds import kind_of
from resight.vision.reid.looking import look_at
from resight.vision.reid.looks import Look
from resight.vision.reid.majors import prominence
from resight.vision.reid.scenes import SCENE, is_blank
from resight.vision.reid.views import choose_views
from resight.vision.tracking.tracklets import Tracklet


def look_at_tracklets(
    tracklets: Sequence[Tracklet],
    keyframes: Sequence[Keyframe],
    blobs: Blobs,
    embedder: Embedder,
    settings: Settings,
) -> dict[Tracklet, list[Look]]:
    """Each tracklet's sampled looks, reading each keyframe once. A blank scene has none, and is left out."""
    reid, workers = settings.reid, settings.inference.workers
    times_s = np.array([keyframe.time_s for keyframe in keyframes])
    wanted: dict[int, list[tuple[Tracklet, Array, bool]]] = defaultdict(list)
    detected = (tracklet for tracklet in tracklets if tracklet.label != SCENE)
    leaders = {tracklet.shot: tracklet for tracklet in sorted(detected, key=prominence)}
    for tracklet in tracklets:
        gap_s = reid.views.leader_gap_s if leaders.get(tracklet.shot) is tracklet else reid.views.gap_s
        views = choose_views(tracklet, times_s, reid.views.a_tracklet, gap_s)
        for position, (number, box) in enumerate(views.items()):
            wanted[number].append((tracklet, box, position == len(views) // 2))
    numbers = sorted(wanted)

    def look(job: tuple[int, bytes]) -> list[tuple[Tracklet, Look]]:
        picture = decode_picture(job[1])
        return [
            (tracklet, look_at(picture, box, kind_of(tracklet.label), embedder, reid.looks, points=is_middle))
            for tracklet, box, is_middle in wanted[job[0]]
            if not (tracklet.label == SCENE and is_blank(picture))
        ]

    jpegs = read_keyframes(blobs, [keyframes[number] for number in numbers])
    looks: dict[Tracklet, list[Look]] = {tracklet: [] for tracklet in tracklets}
    for results in map_ahead(look, zip(numbers, jpegs, strict=True), workers, ahead=2 * workers):
        for tracklet, result in results:
            looks[tracklet].append(result)
    return {tracklet: own for tracklet, own in looks.items() if own}
