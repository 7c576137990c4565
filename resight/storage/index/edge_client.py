"""Qdrant Edge behind the calls and types of qdrant-client, as far as the index uses them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from qdrant_client.http import models

from resight.storage.index.edge_link import Link

_COMPLETED = models.UpdateResult(status=models.UpdateStatus.COMPLETED)


class EdgeClient:
    """Sends each call, as plain data, to the folder's one Edge process. Every write waits."""

    def __init__(self, folder: Path) -> None:
        self._link = Link(folder)

    def get_collections(self) -> models.CollectionsResponse:
        named = [models.CollectionDescription(name=name) for name in self._link.call("names")]
        return models.CollectionsResponse(collections=named)

    def collection_exists(self, collection_name: str) -> bool:
        return collection_name in self._link.call("names")

    def create_collection(
        self,
        collection_name: str,
        vectors_config: models.VectorParams | None,
        sparse_vectors_config: Mapping[str, models.SparseVectorParams] | None,
        shard_number: int | None,
        replication_factor: int,
        write_consistency_factor: int,
    ) -> bool:
        """A collection is one shard, with no replica, whatever is asked."""
        sparse = {name: _plain(each) for name, each in (sparse_vectors_config or {}).items()}
        self._link.call("create", collection_name, vectors_config and _plain(vectors_config), sparse)
        return True

    def delete_collection(self, collection_name: str) -> bool:
        self._link.call("drop", collection_name)
        return True

    def create_payload_index(
        self, collection_name: str, field_name: str, field_schema: models.PayloadSchemaType, wait: bool
    ) -> models.UpdateResult:
        self._link.call("index_field", collection_name, field_name, field_schema.value)
        return _COMPLETED

    def upsert(
        self, collection_name: str, points: Sequence[models.PointStruct], wait: bool
    ) -> models.UpdateResult:
        self._link.call("upsert", collection_name, [_plain(point) for point in points])
        return _COMPLETED

    def delete(
        self, collection_name: str, points_selector: models.FilterSelector, wait: bool
    ) -> models.UpdateResult:
        self._link.call("delete", collection_name, _plain(points_selector.filter))
        return _COMPLETED

    def query_batch_points(
        self, collection_name: str, requests: Sequence[models.QueryRequest]
    ) -> list[models.QueryResponse]:
        answers = self._link.call("query", collection_name, [_plain(request) for request in requests])
        return [models.QueryResponse(points=points) for points in answers]

    def retrieve(
        self, collection_name: str, ids: Sequence[str], with_payload: bool, with_vectors: bool
    ) -> list[models.Record]:
        points = self._link.call("retrieve", collection_name, list(ids), with_payload, with_vectors)
        return [models.Record(**point) for point in points]

    def scroll(
        self, collection_name: str, limit: int, offset: str | None
    ) -> tuple[list[models.Record], str | None]:
        points, following = self._link.call("scroll", collection_name, limit, offset)
        return [models.Record(**point) for point in points], following

    def close(self) -> None:
        self._link.close()


def _plain(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", exclude_none=True)
