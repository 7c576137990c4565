"""The index on a Qdrant server, through qdrant-client."""

import logging
import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from http import HTTPStatus
from typing import Any, Self
from urllib.parse import urlsplit

from qdrant_client import QdrantClient
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http import models
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from resight.errors import MissingCollectionError, ResightError, VectorIndexError
from resight.settings.stores import StoreSettings
from resight.storage.index.backend import (
    OVERSAMPLING,
    TERMS,
    Conditions,
    IndexBackend,
    Json,
    Point,
    Query,
    ScoredPoint,
    StoredPoint,
    Terms,
    Vector,
)
from resight.storage.index.frequencies import SampledFrequencies

LEAST_VERSION = (1, 19)
"""An older server ignores `memory: cold`, and would hold the whole index in RAM."""


@contextmanager
def _server_faults() -> Iterator[None]:
    try:
        yield
    except UnexpectedResponse as error:
        answer = error.content[:300].decode(errors="replace")
        kind = MissingCollectionError if error.status_code == HTTPStatus.NOT_FOUND else VectorIndexError
        raise kind(f"index: the server answered {error.status_code}: {answer}") from error
    except (ApiException, QdrantException, OSError) as error:
        raise VectorIndexError(f"index: {error}") from error


class QdrantServer(IndexBackend):
    def __init__(self, client: QdrantClient) -> None:
        self._client = client
        self._samples: dict[str, SampledFrequencies] = {}

    @classmethod
    def at(cls, url: str, settings: StoreSettings) -> Self:
        """Raises VectorIndexError unless the server answers, and is new enough."""
        _check_url(url)
        logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs every request
        ca_file, key = settings.qdrant_ca_file, settings.qdrant_api_key
        try:
            authorities = ca_file and ssl.create_default_context(cafile=ca_file)
        except OSError as error:
            raise ResightError(f"cannot use stores.qdrant_ca_file {ca_file}: {error}") from error
        client = QdrantClient(
            url=url,
            # With `api_key`, the client would warn in every command that a private network has no TLS.
            headers={"api-key": key.get_secret_value().strip()} if key else None,
            timeout=settings.qdrant_timeout_s,
            verify=authorities or True,
            check_compatibility=False,
            # No request holds anything to embed, and this stops the client searching each one for it.
            cloud_inference=True,
        )
        with ExitStack() as on_failure:
            on_failure.callback(client.close)
            _check_version(client)
            on_failure.pop_all()
        return cls(client)

    def close(self) -> None:
        self._client.close()

    @_server_faults()
    def names(self) -> list[str]:
        return [collection.name for collection in self._client.get_collections().collections]

    @_server_faults()
    def exists(self, name: str) -> bool:
        return self._client.collection_exists(name)

    @_server_faults()
    def create(self, name: str, config: Json) -> None:
        if self.exists(name):
            if "sparse_vectors" in config:
                self._turn_off_weighing(name)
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

    @_server_faults()
    def drop(self, name: str) -> None:
        self._client.delete_collection(name)
        self._samples.pop(name, None)

    @_server_faults()
    def index_field(self, name: str, field: str, schema: Json) -> None:
        made = models.CreateFieldIndex.model_validate({"field_name": field, "field_schema": schema})
        _confirm(self._client.create_payload_index(name, field, made.field_schema, wait=True))

    @_server_faults()
    def upsert(self, name: str, points: Sequence[Point]) -> None:
        _confirm(self._client.upsert(name, list(map(_point, points)), wait=True))
        self._note_write(name)

    @_server_faults()
    def delete(self, name: str, where: Conditions) -> None:
        _confirm(self._client.delete(name, models.FilterSelector(filter=_filter(where)), wait=True))
        self._note_write(name)

    @_server_faults()
    def query(self, name: str, queries: Sequence[Query], ef_search: int) -> list[list[ScoredPoint]]:
        if any(isinstance(each.vector, Terms) and each.idf_power for each in queries):
            sample = self._samples.get(name) or self._samples.setdefault(name, SampledFrequencies(self, name))
            queries = sample.weighed(queries)
        answers = self._client.query_batch_points(name, [_request(each, ef_search) for each in queries])
        return [
            [ScoredPoint(str(hit.id), hit.score, hit.payload or {}) for hit in each.points]
            for each in answers
        ]

    @_server_faults()
    def vectors(self, name: str, ids: Sequence[str]) -> dict[str, Vector]:
        points = self._client.retrieve(name, ids, with_payload=False, with_vectors=True)
        return {str(point.id): _vector_of(point) for point in points}

    @_server_faults()
    def present(self, name: str, ids: Sequence[str]) -> list[str]:
        points = self._client.retrieve(name, ids, with_payload=False) if self.exists(name) else []
        return [str(point.id) for point in points]

    @_server_faults()
    def count(self, name: str) -> int:
        return self._client.count(name, exact=True).count if self.exists(name) else 0

    @_server_faults()
    def scroll(self, name: str, limit: int, start: str | None) -> list[StoredPoint]:
        points, _ = self._client.scroll(name, limit=limit, offset=start)
        return [StoredPoint(str(point.id), point.payload or {}) for point in points]

    def compact(self, name: str) -> None:
        raise ResightError("a Qdrant server compacts its collections in its own time, and cannot be asked to")

    def is_indexing(self) -> bool:
        """A server builds its indexes in its own time, and nobody need wait for it."""
        return False

    def _note_write(self, name: str) -> None:
        if sample := self._samples.get(name):
            sample.expire()

    def _turn_off_weighing(self, name: str) -> None:
        """Release 0.1.0 had the server weigh a collection's terms, and they must not be weighed twice."""
        stored = self._client.get_collection(name).config.params.sparse_vectors or {}
        if any(each.modifier == models.Modifier.IDF for each in stored.values()):
            plain = models.SparseVectorParams(modifier=models.Modifier.NONE)
            self._client.update_collection(name, sparse_vectors_config={TERMS: plain})


def _point(point: Point) -> models.PointStruct:
    vector: Any = {TERMS: _sparse(point.vector)} if isinstance(point.vector, Terms) else point.vector
    return models.PointStruct(id=point.id, vector=vector, payload=point.payload)


def _vector_of(record: models.Record) -> Vector:
    vector: Any = record.vector
    return Terms(vector[TERMS].indices, vector[TERMS].values) if isinstance(vector, dict) else vector


def _request(query: Query, ef_search: int) -> models.QueryRequest:
    if isinstance(query.vector, Terms):
        request = models.QueryRequest(query=_sparse(query.vector), using=TERMS)
    else:
        rescoring = models.QuantizationSearchParams(rescore=True, oversampling=OVERSAMPLING)
        request = models.QueryRequest(
            query=query.vector,
            params=models.SearchParams(hnsw_ef=ef_search, exact=query.exact, quantization=rescoring),
        )
    if query.where or query.except_video is not None:
        request.filter = _filter(query.where, query.except_video)
    request.limit, request.score_threshold = query.limit, query.min_score
    request.with_payload = query.with_payload
    return request


def _sparse(terms: Terms) -> models.SparseVector:
    return models.SparseVector(indices=terms.indices, values=terms.values)


def _filter(where: Conditions, except_video: str | None = None) -> models.Filter:
    must = [_condition(key, value) for key, value in where.items()]
    must_not = None if except_video is None else [_condition("video_id", except_video)]
    return models.Filter(must=must or None, must_not=must_not)


def _condition(key: str, value: str | int | list[str]) -> models.Condition:
    match = models.MatchAny(any=value) if isinstance(value, list) else models.MatchValue(value=value)
    return models.FieldCondition(key=key, match=match)


def _confirm(result: models.UpdateResult) -> None:
    if result.status != models.UpdateStatus.COMPLETED:
        raise VectorIndexError(f"index: a write ended as {result.status.value}")


@_server_faults()
def _check_version(client: QdrantClient) -> None:
    version = client.info().version
    if tuple(map(int, re.findall(r"\d+", version))) < LEAST_VERSION:
        raise VectorIndexError(
            f"index: the server is Qdrant {version}, which would hold the whole index in memory: "
            "upgrade it to {}.{} or later".format(*LEAST_VERSION)
        )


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
