"""The features stage: group tracklets into objects, embed the major ones, and find local features."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from resight.consumers.describing import look_at_tracklets
from resight.consumers.loading import once
from resight.consumers.object_ids import object_id
from resight.matches.embeddings import embedding_messages
from resight.models.embedder import Embedder
from resight.models.heads import load_heads
from resight.search.describing import describe_chunks
from resight.settings import Settings
from resight.storage.blobs import Blobs
from resight.storage.vision_messages import read_tracklet, tracklet_message
from resight.v1.analysis_pb2 import Features, Keyframe, Object, Tracklets
from resight.vision.reid import majors
from resight.vision.reid.grouping import group_across_shots
from resight.vision.reid.looks import mean_look
from resight.vision.tracking.tracklets import Tracklet


class FeaturesStage:
    """Safe to share between threads."""

    def __init__(self, settings: Settings, blobs: Blobs) -> None:
        self._settings, self._blobs = settings, blobs
        self._embedder = once(lambda: Embedder(settings.reid, settings.inference))

    def prepare(self) -> Embedder:
        """Load the embedder, if that has not been done. The first time on a machine takes a minute."""
        load_heads(self._settings.trained)
        return self._embedder()

    def __call__(self, found: Tracklets) -> Features:
        if found.upload.delete:
            return Features(upload=found.upload)
        if found.media.reused_analysis:
            return Features(upload=found.upload, media=found.media)
        reid, video_id = self._settings.reid, found.upload.video_id
        tracklets = [read_tracklet(message) for message in found.tracklets]
        candidates = list(self._candidates(tracklets, found.keyframes))
        looks = look_at_tracklets(candidates, found.keyframes, self._blobs, self.prepare(), self._settings)
        vectors = np.array([mean_look(own).vector(reid.grouping.weights) for own in looks.values()])
        groups = group_across_shots(list(looks), vectors, reid.grouping)

        features = Features(
            upload=found.upload, media=found.media, shots=found.shots, keyframes=found.keyframes
        )
        for group, major in zip(groups, majors.choose_major(groups, reid.major), strict=True):
            features.objects.append(described := _object(video_id, group, major))
            if major:
                own = [look for tracklet in group for look in looks[tracklet]]
                features.embeddings.extend(embedding_messages(described.object_id, own, self._settings))
        features.objects.extend(
            _object(video_id, [one], major=False) for one in tracklets if one not in looks
        )
        features.chunks.extend(describe_chunks(found, self._blobs, self._settings))
        return features

    def _candidates(self, tracklets: Sequence[Tracklet], keyframes: Sequence[Keyframe]) -> Iterator[Tracklet]:
        by_shot = {shot: list(run) for shot, run in groupby(tracklets, key=lambda tracklet: tracklet.shot)}
        for shot, run in groupby(keyframes, key=lambda keyframe: keyframe.shot):
            times_s = [keyframe.time_s for keyframe in run]
            yield from majors.candidates(by_shot.get(shot, []), shot, times_s, self._settings.reid.major)


def _object(video_id: str, tracklets: Sequence[Tracklet], major: bool) -> Object:
    messages = [tracklet_message(tracklet) for tracklet in sorted(tracklets, key=lambda one: one.times_s[0])]
    return Object(
        object_id=object_id(video_id, messages[0]),
        label=max(tracklets, key=majors.prominence).label,
        major=major,
        tracklets=messages,
    )
