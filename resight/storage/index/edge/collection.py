"""Reads and writes a collection's parts as if they were one."""

from collections import deque
from collections.abc import Iterable
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import qdrant_edge as edge

from resight.storage.index.edge import queries, translation
from resight.storage.index.edge.frequencies import Frequencies
from resight.storage.index.edge.parts import FREQUENCIES, Parts
from resight.storage.index.models import Json

PAGE = 1000


class Collection:
    def __init__(self, folder: Path) -> None:
        self.parts = Parts(folder)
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
        return queries.answer(requests, [part for part in self.parts.all if len(part)])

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
