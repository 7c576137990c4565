"""What every kind of point shares: how collections are named, made, written and cleared."""

import hashlib
import json
import re
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from resight.errors import MissingCollectionError
from resight.settings.stores import StoreSettings
from resight.storage.catalog import Catalog, receipts
from resight.storage.catalog.receipts import ENTRY_REVISION, Receipt
from resight.storage.index import models, tuning
from resight.storage.index.connection import Connection
from resight.storage.index.models import Json, as_json
from resight.storage.index.tuning import TERMS as TERMS

FORMAT_VERSION = 1
BATCH = 64
"""Points or queries in one call: far below a server's limit on a request, and soon over for Edge."""
SCROLL = 1000
POLL_S = 0.1

Owner = tuple[str, int]
"""The id and the revision of the video or the entry that a point comes from."""
Fields = Mapping[str, models.PayloadSchemaType]
VIDEO_FIELDS = {"video_id": models.PayloadSchemaType.KEYWORD, "revision": models.PayloadSchemaType.INTEGER}
"""In the payload of every point that comes from a video, so that one sweep serves every kind."""


class Collections:
    """One installation's. Safe to share between threads. Every call may block, and raises StoreError."""

    def __init__(
        self, connection: Connection, settings: StoreSettings, catalog: Catalog | None = None
    ) -> None:
        """The `catalog` is given a receipt for each write, and loses it with each removal."""
        self._catalog = catalog
        self._connection, self._call = connection, connection.call
        self._settings = settings
        self._ensured: dict[str, tuple[int | None, Fields, bool]] = {}
        self.of_videos()  # starts Edge, or finds out that a server is not there

    def name(self, kind: str, model_id: str | None = None) -> str:
        """Points that come from videos have a collection for each kind (a word) and model."""
        name = f"{self._settings.qdrant_prefix}-{kind}-v{FORMAT_VERSION}"
        return name if model_id is None else f"{name}-{hashlib.sha256(model_id.encode()).hexdigest()[:16]}"

    def of_videos(self, kind: str = "[a-z]+") -> list[str]:
        pattern = self.name(kind) + "-[0-9a-f]{16}"
        return sorted(name for name in self._call("names") if re.fullmatch(pattern, name))

    def exists(self, name: str) -> bool:
        return bool(self._call("exists", name))

    def create(self, name: str, size: int | None, of_banks: bool = False) -> None:
        """Make a collection with no payload index, unless it is there."""
        self._call("create", name, tuning.collection(size, self._settings, of_banks))

    def ensure(self, name: str, size: int | None, fields: Fields, of_banks: bool = False) -> None:
        """Make a collection unless it is there, and again whenever a write or a query finds it dropped.

        With no size its vectors are sparse, and queries weigh each term by its inverse document frequency.
        A strict server filters only by the `fields`.
        """
        if name not in self._ensured:
            self._make(name, size, fields, of_banks)
            self._ensured[name] = size, fields, of_banks

    def drop(self, name: str) -> None:
        """For good: its points are no longer expected."""
        if self._catalog:
            receipts.forget(self._catalog, collection=name)
        self.discard(name)
        self._ensured.pop(name, None)

    def discard(self, name: str) -> None:
        """Drop a collection as a loss would, so that it is repaired."""
        self._call("drop", name)

    def upsert(self, name: str, points: Sequence[models.PointStruct]) -> None:
        """Once this returns, every query sees the points."""
        for batch in _batches(points):
            self._call_ensured("upsert", name, batch)
        self._give_receipts(name, ((point.id, owner_of(point.payload)) for point in points))

    def confirm(self, name: str, owners: Mapping[str, Owner]) -> bool:
        """Say whether some points, given with their owners, are all there. If so, take receipts for them."""
        if is_whole := self.present(name, list(owners)) == owners.keys():
            self._give_receipts(name, owners.items())
        return is_whole

    def present(self, name: str, ids: Sequence[str]) -> set[str]:
        """Those of some points that are there. A collection that is missing holds none."""
        pages = (ids[start : start + SCROLL] for start in range(0, len(ids), SCROLL))
        return {each for page in pages for each in self._call("present", name, list(page))}

    def count(self, name: str) -> int:
        return int(self._call("count", name))

    def owners(self, name: str) -> Iterator[str]:
        """The id of each point's video or entry."""
        start = "" if self.count(name) else None
        while start is not None:
            points, start = self.scroll(name, start or None)
            yield from (owner[0] for point in points if (owner := owner_of(point.payload or {})))

    def query(self, name: str, requests: Sequence[models.QueryRequest]) -> list[list[models.ScoredPoint]]:
        dense = {"params": tuning.dense_search(self._settings)}
        answers = []
        for batch in _batches(requests):
            tuned = [each | dense if isinstance(each["query"], list) else each for each in batch]
            answers += self._call_ensured("query", name, tuned)
        return [[models.ScoredPoint(**point) for point in points] for points in answers]

    def retrieve(self, name: str, ids: Sequence[str]) -> list[models.Record]:
        """The dense vectors of those points that are there."""
        return [models.Record(**point) for point in self._call("retrieve", name, list(ids))]

    def scroll(self, name: str, start: str | None = None) -> tuple[list[models.Record], str | None]:
        """A page of points, without their vectors, and the id at which the next page starts."""
        points = [models.Record(**point) for point in self._call("scroll", name, SCROLL + 1, start)]
        return points[:SCROLL], points[SCROLL].id if len(points) > SCROLL else None

    def holds(self, point: str) -> bool:
        """Whether a point from a video is there, of whatever kind and model."""
        return any(self.present(name, [point]) for name in self.of_videos())

    def delete(self, name: str, which: models.Filter) -> None:
        self._call("delete", name, as_json(which))

    def remove(self, video_id: str, revision: int) -> None:
        """Remove every kind of point that came from one revision of a video."""
        if self._catalog:
            receipts.forget(self._catalog, owner_id=video_id, revision=revision)
        for name in self.of_videos():
            self.delete(
                name, models.Filter(must=[equals("video_id", video_id), equals("revision", revision)])
            )

    def settle(self) -> None:
        """Wait until Edge has indexed and merged all that is due."""
        while self._call("is_indexing"):
            time.sleep(POLL_S)

    def compact(self) -> None:
        """For Edge only: rewrite whatever holds the bytes of a removed point, in every collection."""
        for name in self._call("names"):
            self._call("compact", name)
        self.settle()

    def close(self) -> None:
        self._connection.close()

    def _give_receipts(self, name: str, points: Iterable[tuple[str, Owner | None]]) -> None:
        by_owner = defaultdict(list)
        for its_id, owner in points:
            if owner:
                by_owner[owner].append(its_id)
        if self._catalog:
            given = [Receipt(name, *owner, ids[-1], len(set(ids))) for owner, ids in by_owner.items()]
            receipts.add(self._catalog, given)

    def _make(self, name: str, size: int | None, fields: Fields, of_banks: bool) -> None:
        def make() -> None:
            self.create(name, size, of_banks)
            for field, kind in fields.items():
                self._call("index_field", name, field, tuning.field_index(kind))

        try:
            make()
        except MissingCollectionError:  # a repair discarded it in between
            make()

    def _call_ensured(self, method: str, name: str, batch: list[Json]) -> Any:
        try:
            return self._call(method, name, batch)
        except MissingCollectionError:
            if name not in self._ensured:
                raise
        self._make(name, *self._ensured[name])
        return self._call(method, name, batch)


def owner_of(payload: Json) -> Owner | None:
    if "entry_id" in payload:
        return payload["entry_id"], ENTRY_REVISION
    return (payload["video_id"], payload["revision"]) if "revision" in payload else None


def point_id(*parts: str | int) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(parts)))


def equals(key: str, value: str | int) -> models.FieldCondition:
    return models.FieldCondition(key=key, match=models.MatchValue(value=value))


def _batches(requests: Sequence[object]) -> Iterator[list[Json]]:
    return (as_json(requests[start : start + BATCH]) for start in range(0, len(requests), BATCH))
