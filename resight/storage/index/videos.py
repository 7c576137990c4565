"""The one vector of each video, which finds similar videos, in a collection for each model."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from resight.models.arrays import Array
from resight.storage.index.backend import Point, Query
from resight.storage.index.collections import VIDEO_FIELDS, Collections, point_id

KIND = "videos"


@dataclass(frozen=True, slots=True)
class VideoVector:
    video_id: str
    revision: int
    model_id: str
    vector: Array


@dataclass(frozen=True, slots=True)
class VideoHit:
    video_id: str
    revision: int
    cosine: float


class VideoIndex:
    """Threads may share this index. Every call may block, and raises StoreError."""

    def __init__(self, collections: Collections) -> None:
        self._collections = collections

    def add(self, video: VideoVector) -> None:
        """Once this returns, every query sees the video. Adding it again changes nothing."""
        payload = {"video_id": video.video_id, "revision": video.revision}
        point = Point(_point_id(video), video.vector.tolist(), payload)
        self._collections.upsert(self._collection_for(video), [point])

    def nearest(self, video: VideoVector, limit: int) -> list[VideoHit]:
        """Find the nearest other videos, best first. Some may not be current."""
        query = Query(video.vector.tolist(), limit, except_video=video.video_id)
        [points] = self._collections.query(self._collection_for(video), [query])
        return [VideoHit(cosine=min(point.score, 1.0), **point.payload) for point in points]

    def vectors(self, video: VideoVector, hits: Mapping[str, VideoHit]) -> dict[str, Array]:
        """Read the vectors of a video's hits, by video id. One that has just been removed is left out."""
        by_point = {_point_id(hit): video_id for video_id, hit in hits.items()}
        stored = self._collections.vectors(self._collection_for(video), list(by_point))
        return {video_id: np.array(stored[each]) for each, video_id in by_point.items() if each in stored}

    def drop_other_models(self, model_id: str) -> None:
        for name in set(self._collections.of_videos(KIND)) - {self._collections.name(KIND, model_id)}:
            self._collections.drop(name)

    def _collection_for(self, video: VideoVector) -> str:
        name = self._collections.name(KIND, video.model_id)
        self._collections.ensure(name, len(video.vector), VIDEO_FIELDS)
        return name


def _point_id(video: VideoVector | VideoHit) -> str:
    return point_id(video.video_id, video.revision, KIND)
