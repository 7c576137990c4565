"""What every kind of point shares: how collections are named, laid out, written and cleared."""

import hashlib
import json
import re
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import TypeVar

from resight.errors import MissingCollectionError
from resight.settings import Settings
from resight.settings.stores import StoreSettings
from resight.storage.catalog import Catalog, receipts
from resight.storage.catalog.receipts import ENTRY_REVISION, Receipt
from resight.storage.index.backend import (
    TERMS,
    Conditions,
    IndexBackend,
    Json,
    Point,
    Query,
    ScoredPoint,
    StoredPoint,
    Vector,
)
from resight.storage.index.edge.client import EdgeClient

FORMAT_VERSION = 1
BATCH = 64
"""One call takes so many points or queries, which is far below a server's limit and soon over for Edge."""
SCROLL = 1000
POLL_S = 0.1
SPARSE_SCAN = 200
"""If a filter passes fewer points, each is scored. Qdrant's 5,000 makes a small index slower than a large."""
DENSE_SCAN_KB = 2000
"""Dense vectors are scanned up to this size, which is about what a walk through the graph would score."""

Owner = tuple[str, int]
"""A point is owned by the video or the entry that it comes from, which is given by its id and revision."""
Fields = Mapping[str, Json]
"""The indexed fields of a collection's payloads, each with its schema in Qdrant's JSON."""
# Fields are only compared for equality, and the graph needs no edges among the points of one video.
KEYWORD: Json = {"type": "keyword", "enable_hnsw": False}
INTEGER: Json = {"type": "integer", "enable_hnsw": False, "lookup": True, "range": False}
VIDEO_FIELDS = {"video_id": KEYWORD, "revision": INTEGER}
"""Every point that comes from a video has these fields, so that one sweep serves every kind."""

_Answer = TypeVar("_Answer")


@dataclass(frozen=True, slots=True)
class SegmentSizes:
    """How Edge divides a collection. A server divides it in its own way."""

    fresh_points: int
    """So many new points gather before they are indexed. More builds less often, and scans more."""
    merged_points: int
    """A merge gathers at most so many. More leaves fewer segments to ask, and takes more memory to build."""


DENSE_SEGMENTS = SegmentSizes(4096, 600_000)
SPARSE_SEGMENTS = SegmentSizes(2048, 40_000)
BANK_SEGMENTS = SegmentSizes(128, 40_000)
"""Banks are seldom written, and each start of the index reads the fresh points anew, so those are few."""


def connect(settings: Settings) -> IndexBackend:
    """Choose between Edge and a server. A server is asked for its version at once."""
    if not settings.index:
        return EdgeClient(settings.data / "index")
    from resight.storage.index.server import QdrantServer

    return QdrantServer.at(settings.index, settings.stores)


class Collections:
    """One installation's collections. Threads may share them. Every call may block, and raises StoreError."""

    def __init__(
        self, backend: IndexBackend, settings: StoreSettings, catalog: Catalog | None = None
    ) -> None:
        """The `catalog` is given a receipt for each write, and loses it with each removal."""
        self._catalog = catalog
        self._backend = backend
        self._settings = settings
        self._ensured: dict[str, tuple[int | None, Fields, bool]] = {}
        self.of_videos()  # starts Edge

    def name(self, kind: str, model_id: str | None = None) -> str:
        """Points that come from videos have a collection for each kind (a word) and model."""
        name = f"{self._settings.qdrant_prefix}-{kind}-v{FORMAT_VERSION}"
        return name if model_id is None else f"{name}-{hashlib.sha256(model_id.encode()).hexdigest()[:16]}"

    def of_videos(self, kind: str = "[a-z]+") -> list[str]:
        pattern = self.name(kind) + "-[0-9a-f]{16}"
        return sorted(name for name in self._backend.names() if re.fullmatch(pattern, name))

    def exists(self, name: str) -> bool:
        return self._backend.exists(name)

    def create(self, name: str, size: int | None, of_banks: bool = False) -> None:
        """Make a collection with no payload index, unless it is there."""
        self._backend.create(name, _layout(size, self._settings, of_banks))

    def ensure(self, name: str, size: int | None, fields: Fields, of_banks: bool = False) -> None:
        """Make a collection unless it is there, and again whenever a write or a query finds it dropped.

        With no size its vectors are sparse, and queries weigh each term by its inverse document frequency.
        A strict server filters only by the `fields`.
        """
        if name not in self._ensured:
            self._make(name, size, fields, of_banks)
            self._ensured[name] = size, fields, of_banks

    def drop(self, name: str) -> None:
        """Drop a collection for good, so that its points are no longer expected."""
        if self._catalog:
            receipts.forget(self._catalog, collection=name)
        self.discard(name)
        self._ensured.pop(name, None)

    def discard(self, name: str) -> None:
        """Drop a collection as a loss would, so that it is repaired."""
        self._backend.drop(name)

    def upsert(self, name: str, points: Sequence[Point]) -> None:
        """Once this returns, every query sees the points."""
        for start in range(0, len(points), BATCH):
            self._making_if_dropped(name, partial(self._backend.upsert, name, points[start : start + BATCH]))
        self._give_receipts(name, ((point.id, owner_of(point.payload)) for point in points))

    def confirm(self, name: str, owners: Mapping[str, Owner]) -> bool:
        """Say whether some points, given with their owners, are all there. If so, take receipts for them."""
        if is_whole := self.present(name, list(owners)) == owners.keys():
            self._give_receipts(name, owners.items())
        return is_whole

    def present(self, name: str, ids: Sequence[str]) -> set[str]:
        """Say which of the points are there. A collection that is missing holds none."""
        pages = (ids[start : start + SCROLL] for start in range(0, len(ids), SCROLL))
        return {each for page in pages for each in self._backend.present(name, list(page))}

    def count(self, name: str) -> int:
        return self._backend.count(name)

    def owners(self, name: str) -> Iterator[str]:
        """Yield the id of each point's video or entry."""
        start = "" if self.count(name) else None
        while start is not None:
            points, start = self.scroll(name, start or None)
            yield from (owner[0] for point in points if (owner := owner_of(point.payload)))

    def query(self, name: str, queries: Sequence[Query]) -> list[list[ScoredPoint]]:
        answers: list[list[ScoredPoint]] = []
        for start in range(0, len(queries), BATCH):
            ask = partial(
                self._backend.query, name, queries[start : start + BATCH], self._settings.indexing.ef_search
            )
            answers += self._making_if_dropped(name, ask)
        return answers

    def vectors(self, name: str, ids: Sequence[str]) -> dict[str, Vector]:
        """Read the vectors of those points that are there."""
        return self._backend.vectors(name, ids)

    def scroll(self, name: str, start: str | None = None) -> tuple[list[StoredPoint], str | None]:
        """Return a page of points, and the id at which the next page starts."""
        points = self._backend.scroll(name, SCROLL + 1, start)
        return points[:SCROLL], points[SCROLL].id if len(points) > SCROLL else None

    def holds(self, point: str) -> bool:
        """Say whether a point from a video is there, of whatever kind and model."""
        return any(self.present(name, [point]) for name in self.of_videos())

    def delete(self, name: str, where: Conditions) -> None:
        self._backend.delete(name, where)

    def remove(self, video_id: str, revision: int) -> None:
        """Remove every kind of point that came from one revision of a video."""
        if self._catalog:
            receipts.forget(self._catalog, owner_id=video_id, revision=revision)
        for name in self.of_videos():
            self.delete(name, {"video_id": video_id, "revision": revision})

    def settle(self) -> None:
        """Wait until Edge has indexed and merged all that is due."""
        while self._backend.is_indexing():
            time.sleep(POLL_S)

    def compact(self) -> None:
        """Rewrite whatever holds the bytes of a removed point, in every collection. Only Edge can."""
        for name in self._backend.names():
            self._backend.compact(name)
        self.settle()

    def close(self) -> None:
        self._backend.close()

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
            for field, schema in fields.items():
                self._backend.index_field(name, field, schema)

        try:
            make()
        except MissingCollectionError:  # a repair discarded it in between
            make()

    def _making_if_dropped(self, name: str, call: Callable[[], _Answer]) -> _Answer:
        try:
            return call()
        except MissingCollectionError:
            if name not in self._ensured:
                raise
        self._make(name, *self._ensured[name])
        return call()


def owner_of(payload: Json) -> Owner | None:
    if "entry_id" in payload:
        return payload["entry_id"], ENTRY_REVISION
    return (payload["video_id"], payload["revision"]) if "revision" in payload else None


def point_id(*parts: str | int) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(parts)))


def _layout(size: int | None, settings: StoreSettings, of_banks: bool) -> Json:
    """Describe a new collection in Qdrant's JSON. With no size it is sparse. Only Edge reads `parts`."""
    indexing = settings.indexing
    segments = DENSE_SEGMENTS if size else BANK_SEGMENTS if of_banks else SPARSE_SEGMENTS
    placement = {
        "shard_number": settings.qdrant_shards,
        "replication_factor": settings.qdrant_replicas,
        "write_consistency_factor": settings.qdrant_write_consistency or settings.qdrant_replicas,
        "parts": asdict(segments) | {"fresh_points": indexing.fresh_points or segments.fresh_points},
    }
    if not size:
        index = {"full_scan_threshold": SPARSE_SCAN, "datatype": "float16", "memory": "cold"}
        return placement | {"sparse_vectors": {TERMS: {"index": index}}}
    return placement | {
        # Embeddings arrive as float16. A query walks the 8-bit copies, and reads only its hits' originals.
        "vectors": {"size": size, "distance": "Cosine", "datatype": "float16", "memory": "cold"},
        "quantization_config": {"scalar": {"type": "int8", "memory": "cached"}},
        "hnsw_config": {
            "m": indexing.m,
            "ef_construct": indexing.ef_construct,
            "full_scan_threshold": DENSE_SCAN_KB,
        },
    }
