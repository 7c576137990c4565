"""The embeddings of major objects and the vectors of their faces, in a collection for each model."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from typing import cast

import numpy as np

from resight.errors import VideoError
from resight.models.arrays import Array
from resight.settings import Settings
from resight.storage.catalog import Catalog
from resight.storage.catalog.analyses import MajorObject, ObjectKey
from resight.storage.index.backend import Point, Query, ScoredPoint
from resight.storage.index.collections import VIDEO_FIELDS, Collections, Owner, connect, point_id
from resight.v1.analysis_pb2 import Embedding

KIND = "objects"

FACES_KIND = "faces"


@dataclass(frozen=True, slots=True)
class ObjectHit:
    key: ObjectKey
    cosine: float


class ObjectIndex:
    """Threads may share this index. Every call may block, and raises StoreError."""

    def __init__(self, collections: Collections) -> None:
        self.collections = collections

    @classmethod
    def open(cls, settings: Settings, catalog: Catalog | None = None) -> "ObjectIndex":
        return cls(Collections(connect(settings), settings.stores, catalog))

    def add(self, majors: Sequence[MajorObject]) -> None:
        """Once this returns, every query sees the objects. Adding them again changes nothing."""
        points = defaultdict(list)
        for its_id, key, embedding in _points(majors):
            point = Point(id=its_id, vector=_vector(embedding), payload=asdict(key))
            points[self._collection_for(embedding)].append(point)
        for collection, its_points in points.items():
            self.collections.upsert(collection, its_points)

    def confirm(self, majors: Sequence[MajorObject]) -> bool:
        """Say whether the objects are all there, and take receipts for them."""
        owners: dict[str, dict[str, Owner]] = defaultdict(dict)
        for its_id, key, embedding in _points(majors):
            owners[self.collections.name(KIND, embedding.model_id)][its_id] = key.video_id, key.revision
        return all(self.collections.confirm(name, own) for name, own in owners.items())

    def nearest(self, embeddings: Sequence[Embedding], limit: int, outside: str) -> list[list[ObjectHit]]:
        """Find each embedding's nearest points of its own model, in any video but `outside`, best first."""
        queries: dict[str, dict[int, Query]] = defaultdict(dict)
        for position, embedding in enumerate(embeddings):
            queries[self._collection_for(embedding)][position] = Query(
                _vector(embedding), limit, except_video=outside
            )
        hits: list[list[ObjectHit]] = [[] for _ in embeddings]
        for collection, its_queries in queries.items():
            answers = self.collections.query(collection, list(its_queries.values()))
            for position, points in zip(its_queries, answers, strict=True):
                hits[position] = [_hit(point) for point in points]
        return hits

    def holds(self, key: ObjectKey) -> bool:
        return self.collections.holds(point_id(*astuple(key), 0))

    def remove(self, video_id: str, revision: int) -> None:
        self.collections.remove(video_id, revision)

    def close(self) -> None:
        self.collections.close()

    def _collection_for(self, embedding: Embedding) -> str:
        name = self.collections.name(KIND, embedding.model_id)
        self.collections.ensure(name, np.frombuffer(embedding.vector, "<f2").size, VIDEO_FIELDS)
        return name


def of_other_models(collections: Collections, model_id: str) -> list[str]:
    return [name for name in collections.of_videos(KIND) if name != collections.name(KIND, model_id)]


def _points(majors: Sequence[MajorObject]) -> Iterator[tuple[str, ObjectKey, Embedding]]:
    for major in majors:
        positions: Counter[str] = Counter()
        for embedding in major.embeddings:
            yield point_id(*astuple(major.key), positions[embedding.model_id]), major.key, embedding
            positions[embedding.model_id] += 1


def _vector(embedding: Embedding) -> list[float]:
    vector = np.frombuffer(embedding.vector, "<f2")
    if not np.isfinite(vector).all():  # Edge would accept it, and rank it anywhere
        raise VideoError(f"the embedding of object {embedding.object_id} is not finite")
    return cast(list[float], vector.tolist())


def _hit(point: ScoredPoint) -> ObjectHit:
    return ObjectHit(ObjectKey(**point.payload), cosine=min(point.score, 1.0))


class FaceIndex:
    """Holds a point for each person who shows a usable face. Every call may block, and raises StoreError.

    No other place holds faces, so dropping this collection erases them all.
    """

    def __init__(self, collections: Collections, model_id: str) -> None:
        self._collections, self._name = collections, collections.name(FACES_KIND, model_id)

    def add(self, faces: Mapping[ObjectKey, Array]) -> None:
        points = [
            Point(id=_face_point_id(key), vector=face.tolist(), payload=asdict(key))
            for key, face in faces.items()
        ]
        if points:
            self._collections.ensure(self._name, len(next(iter(faces.values()))), VIDEO_FIELDS)
            self._collections.upsert(self._name, points)

    def confirm(self, keys: Iterable[ObjectKey]) -> bool:
        """Say whether one of a video's objects has a face here, and take a receipt for those that do."""
        owners = {_face_point_id(key): (key.video_id, key.revision) for key in self.of(keys)}
        return bool(owners) and self._collections.confirm(self._name, owners)

    def of(self, keys: Iterable[ObjectKey]) -> dict[ObjectKey, Array]:
        """Read the faces of those objects that have one."""
        by_id = {_face_point_id(key): key for key in keys}
        if not by_id or not self._collections.count(self._name):
            return {}
        vectors = self._collections.vectors(self._name, list(by_id))
        return {by_id[its_id]: np.array(vector, np.float32) for its_id, vector in vectors.items()}

    def nearest(self, face: Array, limit: int, outside: str) -> list[ObjectKey]:
        request = Query(face.tolist(), limit, except_video=outside)
        return [ObjectKey(**point.payload) for point in self._collections.query(self._name, [request])[0]]


def _face_point_id(key: ObjectKey) -> str:
    return point_id(*astuple(key), FACES_KIND)
