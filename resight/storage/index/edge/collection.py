"""Reads and writes a collection's parts as if they were one."""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import qdrant_edge as edge

from resight.storage.index.edge import translation
from resight.storage.index.edge.segments import FREQUENCIES, EdgeSegment, SegmentList
from resight.storage.index.models import Json

PAGE = 1000


class Collection:
    def __init__(self, folder: Path) -> None:
        self.parts = SegmentList(folder)
        is_sparse = "sparse_vectors" in self.parts.config
        self._frequencies = Frequencies(folder / FREQUENCIES) if is_sparse else None
        self.parts.take_inventory()

    def upsert(self, points: list[Json]) -> None:
        """The new point is logged before the old one goes, so a kill can leave both and never neither."""
        ids, fresh = [point["id"] for point in points], self.parts.all[-1]
        earlier = {part: part.shard.retrieve(ids, False, bool(self._frequencies)) for part in self.parts.all}
        fresh.shard.update(translation.upsert(points))
        self._count(points, +1)
        for part, replaced in earlier.items():
            if replaced and part is not fresh:
                part.remove([point.id for point in replaced])
            self._count(map(translation.record, replaced), -1)
        if len(fresh) >= self.parts.config["parts"]["fresh_points"]:
            self.parts.seal()

    def delete(self, conditions: Json) -> None:
        for part in self.parts.all:
            for points in part.pages(PAGE, translation.conditions(conditions)):
                part.remove([point.id for point in points])
                self._count(map(translation.record, points), -1)

    def query(self, requests: list[Json]) -> list[list[Json]]:
        if frequencies := self._frequencies:
            points = sum(map(len, self.parts.all))
            requests = [each | {"query": frequencies.weighed(each["query"], points)} for each in requests]
        return answer(requests, [part for part in self.parts.all if len(part)])

    def retrieve(self, ids: list[Any]) -> list[Json]:
        return _each_once(part.shard.retrieve(ids, False, True) for part in self.parts.all)

    def present(self, ids: list[Any]) -> list[str]:
        found = (point for part in self.parts.all for point in part.shard.retrieve(ids, False, False))
        return [str(point.id) for point in found]

    def scroll(self, limit: int, start: str | None) -> list[Json]:
        request = edge.ScrollRequest(offset=start, limit=limit, with_payload=True, with_vector=False)
        return _each_once(part.shard.scroll(request)[0] for part in self.parts.all)[:limit]

    @cached_property
    def is_readable(self) -> bool:
        """It reads every point, so ask only once a call has failed."""
        try:
            for part in self.parts.all:
                deque(part.pages(PAGE), maxlen=0)
        except BaseException:  # Edge raises nothing narrower, and a panic is no Exception
            return False
        return True

    def _count(self, points: Iterable[Json], change: int) -> None:
        if self._frequencies:
            self._frequencies.count(points, change)


def _each_once(pages: Iterable[list[edge.Record]]) -> list[Json]:
    """In order of id."""
    by_id = {point["id"]: point for point in map(translation.record, chain.from_iterable(pages))}
    return [by_id[each] for each in sorted(by_id)]


def answer(requests: list[Json], parts: Sequence[EdgeSegment]) -> list[list[Json]]:
    """What a request leaves out is mostly one video, so most parts are asked without that condition."""
    left_out = {repr(one): one for each in requests for one in each.get("filter", {}).get("must_not", ())}
    holding = edge.CountRequest(filter=translation.conditions({"should": list(left_out.values())}))

    @cache
    def batch(leaving_out: bool) -> edge.QueryBatchRequest:
        return edge.QueryBatchRequest([_bare(request, leaving_out) for request in requests])

    answers = [part.shard.query_batch(batch(bool(left_out and part.shard.count(holding)))) for part in parts]
    return [
        _merged(request, {part: its[number] for part, its in zip(parts, answers, strict=True)})
        for number, request in enumerate(requests)
    ]


def _bare(request: Json, leaving_out: bool) -> edge.QueryRequest:
    clauses = {
        key: each for key, each in request.get("filter", {}).items() if leaving_out or key != "must_not"
    }
    bare: Json = request | {"filter": clauses, "with_payload": False}
    return translation.query(**bare)


def _merged(request: Json, answers: dict[EdgeSegment, list[edge.ScoredPoint]]) -> list[Json]:
    def hits_of(part: EdgeSegment) -> Iterator[tuple[float, edge.ScoredPoint, EdgeSegment]]:
        return ((hit.score, hit, part) for hit in answers[part])

    best: dict[str, Json] = {}
    taken: dict[EdgeSegment, list[str]] = {}
    for score, hit, part in heapq.merge(*map(hits_of, answers), key=itemgetter(0), reverse=True):
        if len(best) == request["limit"]:
            break
        if (its_id := str(hit.id)) not in best:
            best[its_id] = {"id": its_id, "score": score}
            taken.setdefault(part, []).append(its_id)
    for part, ids in taken.items() if request["with_payload"] else ():
        for point in part.shard.retrieve([*ids], True, False):
            best[str(point.id)]["payload"] = point.payload
    return list(best.values())


SLOTS = 1 << 22
"""More than there are terms. Any beyond it would share counts."""


class Frequencies:
    """A kill can leave one batch uncounted, which only shifts a ranking."""

    def __init__(self, path: Path) -> None:
        with path.open("ab") as file:
            file.truncate(4 * SLOTS)
        self._counts = np.asarray(np.memmap(path, np.int32))

    def count(self, points: Iterable[Json], change: int) -> None:
        for point in points:
            for vector in point["vector"].values():
                self._counts[np.array(vector["indices"], int) % SLOTS] += change

    def weighed(self, query: Json, points: int) -> Json:
        """A sparse query, with each value times the inverse document frequency that Qdrant would use."""
        holders = self._counts[np.array(query["indices"], int) % SLOTS].clip(0, points)
        return query | {"values": (np.log((points + 1) / (holders + 0.5)) * query["values"]).tolist()}
