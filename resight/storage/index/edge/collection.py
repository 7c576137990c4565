"""Reads and writes a collection's segments as if they were one."""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import qdrant_edge as edge

from resight.storage.index.backend import Conditions, Point, Query, ScoredPoint, StoredPoint, Vector
from resight.storage.index.edge import translation
from resight.storage.index.edge.segments import FREQUENCIES, EdgeSegment, SegmentList
from resight.storage.index.frequencies import TERM_SLOTS, DocumentFrequencies, slots_of

PAGE = 1000


class Collection:
    def __init__(self, folder: Path) -> None:
        self.segments = SegmentList(folder)
        is_sparse = "sparse_vectors" in self.segments.config
        self._frequencies = _stored_frequencies(folder / FREQUENCIES) if is_sparse else None
        self.segments.take_inventory()

    def __iter__(self) -> Iterator[EdgeSegment]:
        return iter(self.segments.all)

    def count(self) -> int:
        return sum(map(len, self))

    def upsert(self, points: Sequence[Point]) -> None:
        """The new point is logged before the old one goes, so a kill can leave both and never neither."""
        ids: list[Any] = [point.id for point in points]
        fresh = self.segments.all[-1]
        earlier = {segment: segment.shard.retrieve(ids, False, bool(self._frequencies)) for segment in self}
        fresh.shard.update(translation.upsert(points))
        self._count_terms((point.vector for point in points), +1)
        for segment, replaced in earlier.items():
            if replaced and segment is not fresh:
                segment.remove([record.id for record in replaced])
            self._count_terms(map(translation.vector_of, replaced), -1)
        if len(fresh) >= self.segments.sizes["fresh_points"]:
            self.segments.seal()

    def delete(self, where: Conditions) -> None:
        for segment in self:
            for records in segment.pages(PAGE, translation.conditions(where)):
                segment.remove([record.id for record in records], has_log=segment is self.segments.all[-1])
                self._count_terms(map(translation.vector_of, records), -1)

    def query(self, queries: Sequence[Query], ef_search: int) -> list[list[ScoredPoint]]:
        """Ask each segment, and merge the answers.

        A filter and a payload each cost a quarter of a segment's answer. So only a segment that holds an
        excepted video is asked to leave it out, and payloads are read only for the hits that remain.
        """
        if self._frequencies:
            queries = self._frequencies.weighed(queries, self.count())
        excepted = list({each.except_video for each in queries if each.except_video is not None})
        holding = edge.CountRequest(filter=translation.conditions({"video_id": excepted}))

        @cache
        def batch(leaving_out: bool) -> edge.QueryBatchRequest:
            asked = queries if leaving_out else [replace(each, except_video=None) for each in queries]
            return edge.QueryBatchRequest([translation.request(each, ef_search) for each in asked])

        answers = {
            segment: segment.shard.query_batch(batch(bool(excepted and segment.shard.count(holding))))
            for segment in self
            if len(segment)
        }
        return [
            _merged(query, {segment: hits[number] for segment, hits in answers.items()})
            for number, query in enumerate(queries)
        ]

    def vectors(self, ids: list[Any]) -> dict[str, Vector]:
        records = _each_once(segment.shard.retrieve(ids, False, True) for segment in self)
        return {str(record.id): translation.vector_of(record) for record in records}

    def present(self, ids: list[Any]) -> list[str]:
        return [str(record.id) for segment in self for record in segment.shard.retrieve(ids, False, False)]

    def scroll(self, limit: int, start: str | None) -> list[StoredPoint]:
        request = edge.ScrollRequest(offset=start, limit=limit, with_payload=True, with_vector=False)
        records = _each_once(segment.shard.scroll(request)[0] for segment in self)
        return [StoredPoint(str(record.id), record.payload or {}) for record in records[:limit]]

    @cached_property
    def is_readable(self) -> bool:
        """This reads every point, so ask only once a call has failed."""
        try:
            for segment in self:
                deque(segment.pages(PAGE), maxlen=0)
        except BaseException:  # Edge raises nothing narrower, and a panic is no Exception
            return False
        return True

    def _count_terms(self, vectors: Iterable[Vector], change: int) -> None:
        if self._frequencies:
            self._frequencies.count(map(slots_of, vectors), change)


def _stored_frequencies(path: Path) -> DocumentFrequencies:
    """Every write passes through this process, so the counts are exact.

    A kill can leave one batch uncounted, which only shifts a ranking.
    """
    with path.open("ab") as file:
        file.truncate(4 * TERM_SLOTS)
    return DocumentFrequencies(np.asarray(np.memmap(path, np.int32)))


def _merged(query: Query, answers: dict[EdgeSegment, list[edge.ScoredPoint]]) -> list[ScoredPoint]:
    def hits_of(segment: EdgeSegment) -> Iterator[tuple[float, edge.ScoredPoint, EdgeSegment]]:
        return ((hit.score, hit, segment) for hit in answers[segment])

    best: dict[str, ScoredPoint] = {}
    taken: dict[EdgeSegment, list[str]] = {}
    for score, hit, segment in heapq.merge(*map(hits_of, answers), key=itemgetter(0), reverse=True):
        if len(best) == query.limit:
            break
        if (its_id := str(hit.id)) not in best:
            best[its_id] = ScoredPoint(its_id, score, {})
            taken.setdefault(segment, []).append(its_id)
    for segment, ids in taken.items() if query.with_payload else ():
        for record in segment.shard.retrieve([*ids], True, False):
            best[str(record.id)].payload.update(record.payload or {})
    return list(best.values())


def _each_once(pages: Iterable[list[edge.Record]]) -> list[edge.Record]:
    """Join pages in order of id. A point that two segments hold counts once."""
    by_id = {str(record.id): record for page in pages for record in page}
    return [by_id[each] for each in sorted(by_id)]
