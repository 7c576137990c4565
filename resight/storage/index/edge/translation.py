"""Between Qdrant's JSON and Edge's classes.

Fields are passed on by name, so one that is not translated here is an error and is never ignored.
"""

from typing import Any

import qdrant_edge as edge

from resight.storage.index.models import Json

_ON_DEMAND = edge.Memory.Cold
"""Else opening a shard reads it a page at a time, which takes minutes from a disk and holds the GIL."""
_ONE_INDEXED_SEGMENT = edge.EdgeOptimizersConfig(
    indexing_threshold=1, default_segment_number=1, max_segment_size=2**40
)


def config(collection: Json, *, built: bool) -> edge.EdgeConfig:
    """A part that is built has its index and no log. Any other has a log, and is never optimised."""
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


def upsert(points: list[Json]) -> edge.UpdateOperation:
    return edge.UpdateOperation.upsert_points([_point(**each) for each in points])


def query(
    query: list[float] | Json,
    using: str | None = None,
    filter: Json | None = None,
    params: Json | None = None,
    **rest: Any,
) -> edge.QueryRequest:
    return edge.QueryRequest(
        query=edge.Query.Nearest(query if isinstance(query, list) else edge.SparseVector(**query), using),
        filter=conditions(filter) if filter else None,
        params=_search(**params) if params else None,
        **rest,
    )


def conditions(clauses: Json) -> edge.Filter:
    translated: Json = {clause: [_condition(**each) for each in listed] for clause, listed in clauses.items()}
    return edge.Filter(**translated)


def record(point: edge.Record) -> Json:
    vector: Any = point.vector
    if isinstance(vector, dict):
        vector = {name: {"indices": each.indices, "values": each.values} for name, each in vector.items()}
    return {"id": str(point.id), "payload": point.payload, "vector": vector}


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


def _search(quantization: Json, **rest: Any) -> edge.SearchParams:
    return edge.SearchParams(quantization=edge.QuantizationSearchParams(**quantization), **rest)


def _point(vector: list[float] | dict[str, Json], **rest: Any) -> edge.Point:
    if isinstance(vector, list):
        return edge.Point(vector=vector, **rest)
    return edge.Point(vector={name: edge.SparseVector(**each) for name, each in vector.items()}, **rest)


def _condition(key: str, match: Json) -> edge.FieldCondition:
    return edge.FieldCondition(
        key, match=edge.MatchAny(**match) if "any" in match else edge.MatchValue(**match)
    )
