"""The features stage: group tracklets into objects, and embed the ones that the video is about."""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from resight.consumers.vision_messages import decode_picture, read_tracklet, tracklet_message
from resight.detection.cells import unit
from resight.models.arrays import Array
from resight.models.embedder import Embedder
from resight.models.parallel import map_ahead
from resight.reid import majors
from resight.reid.grouping import group_across_shots
from resight.reid.scenes import SCENE, is_blank
from resight.reid.views import choose_views, embed_view
from resight.settings import Settings
from resight.storage.blobs import Blobs
from resight.storage.keyframes import read_keyframes
from resight.tracking.tracklets import Tracklet
from resight.v1.analysis_pb2 import Embedding, Features, Keyframe, Object, Tracklets


class FeaturesStage:
    """Safe to share between threads."""

    def __init__(self, settings: Settings, blobs: Blobs) -> None:
        self._settings, self._blobs = settings, blobs
        self._loading = threading.Lock()
        self._embedder: Embedder | None = None

    def prepare(self) -> Embedder:
        """Load the embedder, if that has not been done. The first time on a machine takes a minute."""
        with self._loading:
            self._embedder = self._embedder or Embedder(self._settings.reid, self._settings.inference)
            return self._embedder

    def __call__(self, found: Tracklets) -> Features:
        if found.upload.delete:
            return Features(upload=found.upload)
        reid, video_id = self._settings.reid, found.upload.video_id
        tracklets = [read_tracklet(message) for message in found.tracklets]
        views = self._embed(list(self._candidates(tracklets, found.keyframes)), found.keyframes)
        seen = list(views)
        vectors = np.array([unit(own.mean(0)) for own in views.values()])
        groups = [
            [seen[number] for number in group] for group in group_across_shots(seen, vectors, reid.grouping)
        ]

        features = Features(
            upload=found.upload, media=found.media, shots=found.shots, keyframes=found.keyframes
        )
        for group, major in zip(groups, majors.choose_major(groups, reid.major), strict=True):
            features.objects.append(described := _object(video_id, group, major))
            if major:
                vector = unit(np.concatenate([views[tracklet] for tracklet in group]).mean(0))
                features.embeddings.append(
                    Embedding(
                        object_id=described.object_id,
                        model_id=reid.model_id,
                        vector=vector.astype("<f2").tobytes(),
                    )
                )
        features.objects.extend(
            _object(video_id, [one], major=False) for one in tracklets if one not in views
        )
        return features

    def _candidates(self, tracklets: Sequence[Tracklet], keyframes: Sequence[Keyframe]) -> Iterator[Tracklet]:
        by_shot = {shot: list(run) for shot, run in groupby(tracklets, key=lambda tracklet: tracklet.shot)}
        for shot, run in groupby(keyframes, key=lambda keyframe: keyframe.shot):
            times_s = [keyframe.time_s for keyframe in run]
            yield from majors.candidates(by_shot.get(shot, []), shot, times_s, self._settings.reid.major)

    def _embed(self, tracklets: Sequence[Tracklet], keyframes: Sequence[Keyframe]) -> dict[Tracklet, Array]:
        """The vectors of each tracklet's views. A scene that is blank has none, and is left out."""
        embedder = self.prepare()
        times_s = np.array([keyframe.time_s for keyframe in keyframes])
        wanted: dict[int, list[tuple[Tracklet, Array]]] = defaultdict(list)
        for tracklet in tracklets:
            for number, box in choose_views(tracklet, times_s, self._settings.reid).items():
                wanted[number].append((tracklet, box))
        numbers = sorted(wanted)

        def embed(job: tuple[int, bytes]) -> list[tuple[Tracklet, Array]]:
            picture = decode_picture(job[1])
            return [
                (tracklet, embed_view(picture, box, embedder))
                for tracklet, box in wanted[job[0]]
                if not (tracklet.label == SCENE and is_blank(picture))
            ]

        jpegs = read_keyframes(self._blobs, [keyframes[number] for number in numbers])
        views: dict[Tracklet, list[Array]] = {tracklet: [] for tracklet in tracklets}
        cores = self._settings.inference.cores
        for results in map_ahead(embed, zip(numbers, jpegs, strict=True), cores, ahead=2 * cores):
            for tracklet, vector in results:
                views[tracklet].append(vector)
        return {tracklet: np.array(vectors) for tracklet, vectors in views.items() if vectors}


def _object(video_id: str, tracklets: Sequence[Tracklet], major: bool) -> Object:
    messages = [tracklet_message(tracklet) for tracklet in sorted(tracklets, key=lambda one: one.times_s[0])]
    first = messages[0].boxes[0]
    identity = repr((video_id, messages[0].label, first.time_s, first.x, first.y, first.w, first.h))
    return Object(
        object_id=hashlib.sha256(identity.encode()).hexdigest()[:16],
        label=max(tracklets, key=majors.prominence).label,
        major=major,
        tracklets=messages,
    )
