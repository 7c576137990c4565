"""Asks each part, and merges the answers. A filter and a payload each cost a quarter of a part's answer."""

import heapq
from collections.abc import Iterator, Sequence
from functools import cache
from operator import itemgetter

import qdrant_edge as edge

from resight.storage.index.edge import translation
from resight.storage.index.edge.parts import Part
from resight.storage.index.models import Json


def answer(requests: list[Json], parts: Sequence[Part]) -> list[list[Json]]:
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


def _merged(request: Json, answers: dict[Part, list[edge.ScoredPoint]]) -> list[Json]:
    def hits_of(part: Part) -> Iterator[tuple[float, edge.ScoredPoint, Part]]:
        return ((hit.score, hit, part) for hit in answers[part])

    best: dict[str, Json] = {}
    taken: dict[Part, list[str]] = {}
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
