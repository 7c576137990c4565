"""A Qdrant server, through qdrant-client."""

import logging
import ssl
from http import HTTPStatus
from typing import Any, Self
from urllib.parse import urlsplit

from qdrant_client import QdrantClient
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http import models
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from resight.errors import MissingCollectionError, ResightError, VectorIndexError
from resight.settings.stores import StoreSettings
from resight.storage.index.models import Json


class QdrantServer:
    def __init__(self, client: QdrantClient) -> None:
        self._client = client

    @classmethod
    def at(cls, url: str, settings: StoreSettings) -> Self:
        _check_url(url)
        logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs every request
        ca_file, key = settings.qdrant_ca_file, settings.qdrant_api_key
        try:
            authorities = ca_file and ssl.create_default_context(cafile=ca_file)
        except OSError as error:
            raise ResightError(f"cannot use stores.qdrant_ca_file {ca_file}: {error}") from error
        client = QdrantClient(
            url=url,
            api_key=key.get_secret_value().strip() if key else None,
            timeout=settings.qdrant_timeout_s,
            verify=authorities or True,
            check_compatibility=False,
            # No request holds anything to embed, and this stops the client searching each one for it.
            cloud_inference=True,
        )
        return cls(client)

    def call(self, method: str, *arguments: Any) -> Any:
        try:
            return getattr(self, method)(*arguments)
        except UnexpectedResponse as error:
            answer = error.content[:300].decode(errors="replace")
            kind = MissingCollectionError if error.status_code == HTTPStatus.NOT_FOUND else VectorIndexError
            raise kind(f"index: the server answered {error.status_code}: {answer}") from error
        except (ApiException, QdrantException, OSError) as error:
            raise VectorIndexError(f"index: {error}") from error

    def close(self) -> None:
        self._client.close()

    def names(self) -> list[str]:
        return [collection.name for collection in self._client.get_collections().collections]

    def exists(self, name: str) -> bool:
        return self._client.collection_exists(name)

    def create(self, name: str, config: Json) -> None:
        """Unless it is there."""
        if self.exists(name):
            return
        made = models.CreateCollection(**{key: value for key, value in config.items() if key != "parts"})
        try:
            self._client.create_collection(
                name,
                made.vectors,
                sparse_vectors_config=made.sparse_vectors,
                hnsw_config=made.hnsw_config,
                quantization_config=made.quantization_config,
                shard_number=made.shard_number,
                replication_factor=made.replication_factor,
                write_consistency_factor=made.write_consistency_factor,
            )
        except UnexpectedResponse:
            if not self.exists(name):  # else another worker came first
                raise

    def drop(self, name: str) -> None:
        self._client.delete_collection(name)

    def index_field(self, name: str, field: str, schema: Json) -> None:
        made = models.CreateFieldIndex.model_validate({"field_name": field, "field_schema": schema})
        _confirm(self._client.create_payload_index(name, field, made.field_schema, wait=True))

    def upsert(self, name: str, points: list[Json]) -> None:
        _confirm(self._client.upsert(name, [models.PointStruct(**each) for each in points], wait=True))

    def delete(self, name: str, conditions: Json) -> None:
        chosen = models.FilterSelector(filter=models.Filter(**conditions))
        _confirm(self._client.delete(name, chosen, wait=True))

    def query(self, name: str, requests: list[Json]) -> list[list[Json]]:
        answers = self._client.query_batch_points(name, [models.QueryRequest(**each) for each in requests])
        return [
            [hit.model_dump(include={"id", "score", "payload"}) for hit in each.points] for each in answers
        ]

    def retrieve(self, name: str, ids: list[str]) -> list[Json]:
        points = self._client.retrieve(name, ids, with_payload=False, with_vectors=True)
        return [{"id": point.id, "vector": point.vector} for point in points]

    def present(self, name: str, ids: list[str]) -> list[str]:
        points = self._client.retrieve(name, ids, with_payload=False) if self.exists(name) else []
        return [str(point.id) for point in points]

    def count(self, name: str) -> int:
        return self._client.count(name, exact=True).count if self.exists(name) else 0

    def scroll(self, name: str, limit: int, start: str | None) -> list[Json]:
        points, _ = self._client.scroll(name, limit=limit, offset=start)
        return [{"id": point.id, "payload": point.payload} for point in points]

    def is_indexing(self) -> bool:
        """A server builds its indexes in its own time, and nobody need wait for it."""
        return False


def _confirm(result: models.UpdateResult) -> None:
    if result.status != models.UpdateStatus.COMPLETED:
        raise VectorIndexError(f"index: a write ended as {result.status.value}")


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        plain = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in url
    except ValueError:
        plain = False
    if not plain:
        raise ResightError(
            "bad setting index: write http://host:6333 or https://host:6333, "
            "and give any key as stores.qdrant_api_key"
        )
