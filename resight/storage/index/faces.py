"""Face vectors. This collection is the only place that holds them, so dropping it erases them all."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, astuple

import numpy as np

from resight.models.arrays import Array
from resight.storage.catalog.analyses import ObjectKey
from resight.storage.index import models
from resight.storage.index.collections import VIDEO_FIELDS, Collections, equals, point_id

KIND = "faces"


class FaceIndex:
    """One point for each person who shows a usable face. Every call may block, and raises StoreError."""

    def __init__(self, collections: Collections, model_id: str) -> None:
        self._collections, self._name = collections, collections.name(KIND, model_id)

    def add(self, faces: Mapping[ObjectKey, Array]) -> None:
        points = [
            models.PointStruct(id=_point_id(key), vector=face.tolist(), payload=asdict(key))
            for key, face in faces.items()
        ]
        if points:
            self._collections.ensure(self._name, len(next(iter(faces.values()))), VIDEO_FIELDS)
            self._collections.upsert(self._name, points)

    def confirm(self, keys: Iterable[ObjectKey]) -> bool:
        """Say whether one of a video's objects has a face here, and take a receipt for those that do."""
        owners = {_point_id(key): (key.video_id, key.revision) for key in self.of(keys)}
        return bool(owners) and self._collections.confirm(self._name, owners)

    def of(self, keys: Iterable[ObjectKey]) -> dict[ObjectKey, Array]:
        """The faces of those objects that have one."""
        by_id = {_point_id(key): key for key in keys}
        if not by_id or not self._collections.count(self._name):
            return {}
        points = self._collections.retrieve(self._name, list(by_id))
        return {by_id[point.id]: np.array(point.vector, np.float32) for point in points}

    def nearest(self, face: Array, limit: int, outside: str) -> list[ObjectKey]:
        others = models.Filter(must_not=[equals("video_id", outside)])
        request = models.QueryRequest(query=face.tolist(), filter=others, limit=limit, with_payload=True)
        return [
            ObjectKey(**point.payload or {}) for point in self._collections.query(self._name, [request])[0]
        ]


def _point_id(key: ObjectKey) -> str:
    return point_id(*astuple(key), KIND)
