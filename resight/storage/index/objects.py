"""The embeddings of major objects: a collection for each model, through qdrant-client's calls."""

import hashlib
import json
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import TypeVar, cast

import numpy as np
from qdrant_client import QdrantClient
from qdrant_client.http import models
from qdrant_client.http.exceptions import ApiException

from resight.errors import StoreError, VideoError
from resight.settings import Settings
from resight.storage.catalog.results import MajorObject, ObjectKey
from resight.storage.index.edge_client import EdgeClient
from resight.v1.analysis_pb2 import Embedding

FORMAT_VERSION = 1
PREFIX = f"resight-objects-v{FORMAT_VERSION}-"
BATCH = 64
"""Points or queries in one call: far below a server's limit on a request, and soon over for Edge."""

_Item = TypeVar("_Item")


@dataclass(frozen=True, slots=True)
class Hit:
    key: ObjectKey
    cosine: float


class ObjectIndex:
    """Safe to share between threads. Every call may block, and raises StoreError."""

    def __init__(self, client: QdrantClient) -> None:
        self._client = client
        self._ready: set[str] = set()
        with _store_faults():
            client.get_collections()  # starts Edge, or finds out that a server is not there

    @classmethod
    def open(cls, settings: Settings) -> "ObjectIndex":
        if settings.index:
            return cls(QdrantClient(url=settings.index, check_compatibility=False))
        return cls(cast(QdrantClient, EdgeClient(settings.data / "index")))

    def add(self, majors: Sequence[MajorObject]) -> None:
        """Once this returns, every query sees the objects. Adding them again changes nothing."""
        points = defaultdict(list)
        with _store_faults():
            for major in majors:
                payload = asdict(major.key)
                for position, embedding in enumerate(major.embeddings):
                    name = json.dumps([*payload.values(), position])
                    point_id = str(uuid.uuid5(uuid.NAMESPACE_OID, name))
                    point = models.PointStruct(id=point_id, vector=_vector(embedding), payload=payload)
                    points[self._collection_for(embedding)].append(point)
            for collection, its_points in points.items():
                for batch in _batches(its_points):
                    _acknowledged(self._client.upsert(collection, batch, wait=True))

    def nearest(self, embeddings: Sequence[Embedding], limit: int, outside: str) -> list[list[Hit]]:
        """For each embedding, the nearest points of its model in any video but `outside`, best first."""
        others = models.Filter(must_not=[_equals("video_id", outside)])
        positions = defaultdict(list)
        hits: list[list[Hit]] = [[] for _ in embeddings]
        with _store_faults():
            for position, embedding in enumerate(embeddings):
                positions[self._collection_for(embedding)].append(position)
            for collection, its_positions in positions.items():
                for batch in _batches(its_positions):
                    requests = [
                        models.QueryRequest(
                            query=_vector(embeddings[position]), filter=others, limit=limit, with_payload=True
                        )
                        for position in batch
                    ]
                    responses = self._client.query_batch_points(collection, requests)
                    for position, response in zip(batch, responses, strict=True):
                        hits[position] = [_hit(point) for point in response.points]
        return hits

    def remove(self, video_id: str, revision: int) -> None:
        its_points = models.Filter(must=[_equals("video_id", video_id), _equals("revision", revision)])
        with _store_faults():
            for collection in self._client.get_collections().collections:
                if collection.name.startswith(PREFIX):
                    selector = models.FilterSelector(filter=its_points)
                    _acknowledged(self._client.delete(collection.name, selector, wait=True))

    def close(self) -> None:
        self._client.close()

    def _collection_for(self, embedding: Embedding) -> str:
        name = PREFIX + hashlib.sha256(embedding.model_id.encode()).hexdigest()[:16]
        if name not in self._ready:
            if not self._client.collection_exists(name):
                self._create(name, size=len(_vector(embedding)))
            self._client.create_payload_index(name, "video_id", models.PayloadSchemaType.KEYWORD, wait=True)
            self._client.create_payload_index(name, "revision", models.PayloadSchemaType.INTEGER, wait=True)
            self._ready.add(name)
        return name

    def _create(self, name: str, size: int) -> None:
        try:
            self._client.create_collection(
                name, models.VectorParams(size=size, distance=models.Distance.COSINE)
            )
        except ApiException:
            if not self._client.collection_exists(name):  # else another worker came first
                raise


def _vector(embedding: Embedding) -> list[float]:
    vector = np.frombuffer(embedding.vector, "<f2")
    if not np.isfinite(vector).all():  # Edge would accept it, and rank it anywhere
        raise VideoError(f"the embedding of object {embedding.object_id} is not finite")
    return cast(list[float], vector.tolist())


def _hit(point: models.ScoredPoint) -> Hit:
    return Hit(ObjectKey(**point.payload or {}), cosine=min(point.score, 1.0))


def _equals(key: str, value: str | int) -> models.FieldCondition:
    return models.FieldCondition(key=key, match=models.MatchValue(value=value))


def _batches(items: list[_Item]) -> Iterator[list[_Item]]:
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))


def _acknowledged(result: models.UpdateResult) -> None:
    if result.status != models.UpdateStatus.COMPLETED:
        raise StoreError(f"index: a write ended as {result.status.value}")


@contextmanager
def _store_faults() -> Iterator[None]:
    try:
        yield
    except (ApiException, OSError) as error:
        raise StoreError(f"index: {error}") from error
