"""Turns Qdrant's requests, in their JSON form, into calls on Edge shards: one shard a collection.

Fields are passed on by name, so one that is not translated here is an error and is never ignored.
"""

import shutil
from pathlib import Path
from typing import Any

import qdrant_edge as edge

Json = dict[str, Any]


class Shards:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._open: dict[str, edge.EdgeShard] = {}
        folder.mkdir(exist_ok=True)

    def names(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("*.ready"))

    def create(self, name: str, dense: Json | None, sparse: dict[str, Json]) -> None:
        """Make a collection unless it is there. It exists once it is marked ready, so a crash leaves none."""
        if name in self.names():
            return
        path = self._folder / name
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir()
        config = edge.EdgeConfig(
            vectors=_dense_params(**dense) if dense else None,
            sparse_vectors={vector: _sparse_params(**each) for vector, each in sparse.items()},
        )
        self._open[name] = edge.EdgeShard.create(str(path), config)
        self._open[name].flush()
        (self._folder / f"{name}.ready").touch()

    def drop(self, name: str) -> None:
        (self._folder / f"{name}.ready").unlink(missing_ok=True)
        if shard := self._open.pop(name, None):
            shard.close()
        shutil.rmtree(self._folder / name, ignore_errors=True)

    def index_field(self, name: str, field: str, kind: str) -> None:
        schema = getattr(edge.PayloadSchemaType, kind.capitalize())
        self._shard(name).update(edge.UpdateOperation.create_field_index(field, schema))

    def upsert(self, name: str, points: list[Json]) -> None:
        self._shard(name).update(edge.UpdateOperation.upsert_points([_point(**each) for each in points]))

    def delete(self, name: str, conditions: Json) -> None:
        self._shard(name).update(edge.UpdateOperation.delete_points_by_filter(_filter(conditions)))

    def query(self, name: str, requests: list[Json]) -> list[list[Json]]:
        batch = edge.QueryBatchRequest([_query(**request) for request in requests])
        return [[_scored(point) for point in points] for points in self._shard(name).query_batch(batch)]

    def retrieve(self, name: str, ids: list[Any], with_payload: bool, with_vector: bool) -> list[Json]:
        points = self._shard(name).retrieve(ids, with_payload, with_vector)
        return [
            {"id": _plain_id(point.id), "payload": point.payload, "vector": point.vector} for point in points
        ]

    def scroll(self, name: str, limit: int, offset: str | None) -> tuple[list[Json], int | str | None]:
        request = edge.ScrollRequest(offset=offset, limit=limit, with_payload=True, with_vector=False)
        points, following = self._shard(name).scroll(request)
        listed = [{"id": _plain_id(point.id), "payload": point.payload} for point in points]
        return listed, None if following is None else _plain_id(following)

    def flush(self) -> None:
        for shard in self._open.values():
            shard.flush()

    def close(self) -> None:
        self.flush()
        for shard in self._open.values():
            shard.close()

    def _shard(self, name: str) -> edge.EdgeShard:
        if name not in self._open:
            if name not in self.names():
                raise LookupError(f"there is no collection {name}")
            self._open[name] = edge.EdgeShard.load(str(self._folder / name))
        return self._open[name]


def _dense_params(distance: str, **rest: Any) -> edge.EdgeVectorParams:
    return edge.EdgeVectorParams(distance=getattr(edge.Distance, distance), **rest)


def _sparse_params(modifier: str, index: Json) -> edge.EdgeSparseVectorParams:
    return edge.EdgeSparseVectorParams(modifier=getattr(edge.Modifier, modifier.capitalize()), **index)


def _point(vector: list[float] | dict[str, Json], **rest: Any) -> edge.Point:
    if isinstance(vector, list):
        return edge.Point(vector=vector, **rest)
    return edge.Point(vector={name: edge.SparseVector(**each) for name, each in vector.items()}, **rest)


def _query(
    query: list[float] | Json, using: str | None = None, filter: Json | None = None, **rest: Any
) -> edge.QueryRequest:
    nearest = edge.Query.Nearest(query if isinstance(query, list) else edge.SparseVector(**query), using)
    return edge.QueryRequest(query=nearest, filter=_filter(filter) if filter else None, **rest)


def _filter(clauses: Json) -> edge.Filter:
    translated: Json = {clause: [_condition(**each) for each in listed] for clause, listed in clauses.items()}
    return edge.Filter(**translated)


def _condition(key: str, match: Json) -> edge.FieldCondition:
    return edge.FieldCondition(
        key, match=edge.MatchAny(**match) if "any" in match else edge.MatchValue(**match)
    )


def _scored(point: edge.ScoredPoint) -> Json:
    return {
        "id": _plain_id(point.id),
        "version": point.version,
        "score": point.score,
        "payload": point.payload,
    }


def _plain_id(point_id: object) -> int | str:
    return point_id if isinstance(point_id, int) else str(point_id)
