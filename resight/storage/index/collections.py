"""What every kind of point shares: how collections are named, made, written and cleared."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

from qdrant_client import QdrantClient
from qdrant_client.http import models
from qdrant_client.http.exceptions import UnexpectedResponse

from resight.errors import StoreError
from resight.settings.service import StoreSettings
from resight.storage.index.connection import store_faults

FORMAT_VERSION = 1
BATCH = 64
"""Points or queries in one call: far below a server's limit on a request, and soon over for Edge."""
SCROLL = 1000

VIDEO_FIELDS = {"video_id": models.PayloadSchemaType.KEYWORD, "revision": models.PayloadSchemaType.INTEGER}
"""In the payload of every point that comes from a video, so that one sweep serves every kind."""
TERMS = "terms"
"""The name of a sparse collection's vector."""

SPARSE_SCAN = 200
"""If a filter passes fewer points, each is scored. Qdrant's 5,000 makes a small index slower than a large."""
_SPARSE = models.SparseVectorParams(
    modifier=models.Modifier.IDF, index=models.SparseIndexParams(full_scan_threshold=SPARSE_SCAN)
)

_Item = TypeVar("_Item")


class Collections:
    """One installation's. Safe to share between threads. Every call may block, and raises StoreError."""

    def __init__(self, client: QdrantClient, settings: StoreSettings) -> None:
        self._client = client
        self._settings = settings
        self._ready: set[str] = set()
        self.of_videos()  # starts Edge, or finds out that a server is not there

    def name(self, kind: str, model_id: str | None = None) -> str:
        """Points that come from videos have a collection for each kind (a word) and model."""
        name = f"{self._settings.qdrant_prefix}-{kind}-v{FORMAT_VERSION}"
        return name if model_id is None else f"{name}-{hashlib.sha256(model_id.encode()).hexdigest()[:16]}"

    def of_videos(self, kind: str = "[a-z]+") -> list[str]:
        pattern = self.name(kind) + "-[0-9a-f]{16}"
        with self._calling():
            names = (collection.name for collection in self._client.get_collections().collections)
        return sorted(name for name in names if re.fullmatch(pattern, name))

    def exists(self, name: str) -> bool:
        with self._calling():
            return self._client.collection_exists(name)

    def ensure(self, name: str, size: int | None, fields: Mapping[str, models.PayloadSchemaType]) -> None:
        """Make a collection unless it is there. A strict server filters only by indexed fields.

        With no size its vectors are sparse, and queries weigh each term by its inverse document frequency.
        """
        if name in self._ready:
            return
        with self._calling():
            if not self._client.collection_exists(name):
                self._create(name, size)
            for field, schema in fields.items():
                _acknowledged(self._client.create_payload_index(name, field, schema, wait=True))
        self._ready.add(name)

    def drop(self, name: str) -> None:
        with self._calling():
            self._client.delete_collection(name)
        self.forget(name)

    def forget(self, name: str) -> None:
        """Take it that the collection may be gone, so that `ensure` looks again."""
        self._ready.discard(name)

    def upsert(self, name: str, points: Sequence[models.PointStruct]) -> None:
        """Once this returns, every query sees the points."""
        with self._calling():
            for batch in _batches(points):
                _acknowledged(self._client.upsert(name, batch, wait=True))

    def query(self, name: str, requests: Sequence[models.QueryRequest]) -> list[list[models.ScoredPoint]]:
        with self._calling():
            return [
                response.points
                for batch in _batches(requests)
                for response in self._client.query_batch_points(name, batch)
            ]

    def retrieve(self, name: str, ids: Sequence[str]) -> list[models.Record]:
        """The vectors of those points that are there."""
        with self._calling():
            return self._client.retrieve(name, ids, with_payload=False, with_vectors=True)

    def scroll(self, name: str, start: str | None = None) -> tuple[list[models.Record], str | None]:
        """A page of points, without their vectors, and the id at which the next page starts."""
        with self._calling():
            points, following = self._client.scroll(name, limit=SCROLL, offset=start)
        return points, None if following is None else str(following)

    def holds(self, point: str) -> bool:
        """Whether a point from a video is there, of whatever kind and model."""
        with self._calling():
            pages = (self._client.scroll(name, limit=1, offset=point)[0] for name in self.of_videos())
            return any(page and page[0].id == point for page in pages)

    def remove(self, video_id: str, revision: int) -> None:
        """Remove every kind of point that came from one revision of a video."""
        its_points = models.Filter(must=[equals("video_id", video_id), equals("revision", revision)])
        with self._calling():
            for name in self.of_videos():
                _acknowledged(self._client.delete(name, models.FilterSelector(filter=its_points), wait=True))

    def close(self) -> None:
        self._client.close()

    def _create(self, name: str, size: int | None) -> None:
        settings = self._settings
        dense = models.VectorParams(size=size, distance=models.Distance.COSINE) if size else None
        sparse = None if size else {TERMS: _SPARSE}
        try:
            self._client.create_collection(
                name,
                dense,
                sparse_vectors_config=sparse,
                shard_number=settings.qdrant_shards,
                replication_factor=settings.qdrant_replicas,
                write_consistency_factor=settings.qdrant_write_consistency or settings.qdrant_replicas,
            )
        except UnexpectedResponse:
            if not self._client.collection_exists(name):  # else another worker came first
                raise

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            with store_faults():
                yield
        except StoreError:
            self._ready.clear()  # a collection may have been lost, and the next try must make it again
            raise


def point_id(*parts: str | int) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(parts)))


def equals(key: str, value: str | int) -> models.FieldCondition:
    return models.FieldCondition(key=key, match=models.MatchValue(value=value))


def _batches(items: Sequence[_Item]) -> Iterator[list[_Item]]:
    return (list(items[start : start + BATCH]) for start in range(0, len(items), BATCH))


def _acknowledged(result: models.UpdateResult) -> None:
    if result.status != models.UpdateStatus.COMPLETED:
        raise StoreError(f"index: a write ended as {result.status.value}")
