"""Converts between the index's types and Edge's classes.

A collection's configuration is passed on by name, so a field that Edge lacks is an error, and never ignored.
"""

from collections.abc import Iterable
from typing import Any

import qdrant_edge as edge

from resight.storage.index.backend import OVERSAMPLING, TERMS, Conditions, Json, Point, Query, Terms, Vector

_ON_DEMAND = edge.Memory.Cold
"""Otherwise opening a shard reads it a page at a time, which takes minutes from a disk and holds the GIL."""
_ONE_INDEXED_SEGMENT = edge.EdgeOptimizersConfig(
    indexing_threshold=1, default_segment_number=1, max_segment_size=2**40
)


def config(collection: Json, *, built: bool) -> edge.EdgeConfig:
    """A segment that is built has its index and no log. Any other has a log, and is never optimised."""
    dense, sparse = collection.get("vectors"), collection.get("sparse_vectors", {})
    indexed = dense and built
    return edge.EdgeConfig(
        vectors=dense and edge.EdgeVectorParams(**_with_enums(dense)),
        sparse_vectors={
            name: edge.EdgeSparseVectorParams(**_with_enums(each["index"])) for name, each in sparse.items()
        },
        hnsw_config=_graph(**collection["hnsw_config"]) if indexed else None,
        quantization_config=_scalar(**collection["quantization_config"]) if indexed else None,
        optimizers=_ONE_INDEXED_SEGMENT,
        max_search_threads=1,
        wal_enabled=not built,
    )


def field_index(field: str, type: str, **rest: Any) -> edge.UpdateOperation:
    params = getattr(edge, f"{type.capitalize()}IndexParams")
    return edge.UpdateOperation.create_field_index(field, params(memory=_ON_DEMAND, **rest))


def upsert(points: Iterable[Point]) -> edge.UpdateOperation:
    def stored(vector: Vector) -> Any:
        return {TERMS: _sparse(vector)} if isinstance(vector, Terms) else vector

    return edge.UpdateOperation.upsert_points(
        [edge.Point(id=each.id, vector=stored(each.vector), payload=each.payload) for each in points]
    )


def request(query: Query, ef_search: int) -> edge.QueryRequest:
    """The request asks for no payloads."""
    if isinstance(query.vector, Terms):
        nearest, params = edge.Query.Nearest(_sparse(query.vector), TERMS), None
    else:
        rescoring = edge.QuantizationSearchParams(rescore=True, oversampling=OVERSAMPLING)
        nearest = edge.Query.Nearest(query.vector)
        params = edge.SearchParams(hnsw_ef=ef_search, exact=query.exact, quantization=rescoring)
    return edge.QueryRequest(
        query=nearest,
        filter=conditions(query.where, query.except_video),
        params=params,
        limit=query.limit,
        score_threshold=query.min_score,
        with_payload=False,
    )


def conditions(where: Conditions, except_video: str | None = None) -> edge.Filter | None:
    must: list[Any] = [_condition(key, value) for key, value in where.items()]
    must_not: list[Any] = [] if except_video is None else [_condition("video_id", except_video)]
    return edge.Filter(must=must or None, must_not=must_not or None) if must or must_not else None


def vector_of(record: edge.Record) -> Vector:
    vector: Any = record.vector
    return Terms(vector[TERMS].indices, vector[TERMS].values) if isinstance(vector, dict) else vector


def point_of(record: edge.Record) -> Point:
    return Point(str(record.id), vector_of(record), record.payload or {})


def _with_enums(params: Json) -> Json:
    enums = {
        "distance": edge.Distance,
        "datatype": edge.VectorStorageDatatype,
        "memory": edge.Memory,
        "type": edge.ScalarType,
    }
    return params | {key: getattr(enums[key], params[key].capitalize()) for key in enums.keys() & params}


def _graph(**params: Any) -> edge.HnswIndexConfig:
    return edge.HnswIndexConfig(max_indexing_threads=1, memory=_ON_DEMAND, **params)


def _scalar(scalar: Json) -> edge.ScalarQuantizationConfig:
    params: Json = _with_enums(scalar) | {"memory": _ON_DEMAND}
    return edge.ScalarQuantizationConfig(**params)


def _sparse(terms: Terms) -> edge.SparseVector:
    return edge.SparseVector(indices=terms.indices, values=terms.values)


def _condition(key: str, value: str | int | list[str]) -> edge.FieldCondition:
    match = edge.MatchAny(any=value) if isinstance(value, list) else edge.MatchValue(value=value)
    return edge.FieldCondition(key, match=match)
