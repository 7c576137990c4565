"""A folder's collections, behind the methods of `IndexBackend`, and the one build that runs at a time."""

import logging
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from resight.errors import MissingCollectionError
from resight.storage.index.backend import (
    Conditions,
    IndexBackend,
    Json,
    Point,
    Query,
    ScoredPoint,
    StoredPoint,
    Vector,
)
from resight.storage.index.edge.build import SegmentBuild
from resight.storage.index.edge.collection import Collection
from resight.storage.index.edge.inventory import DamagedCollectionError, DisturbedError
from resight.storage.index.edge.segments import LIST, SegmentList

logger = logging.getLogger(__name__)

RETRY_S = 300
"""A build that fails, as on a full disk, is put off this long. Meanwhile the old segments answer."""


class Engine(IndexBackend):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._open: dict[str, Collection] = {}
        self._unflushed: set[str] = set()
        self.build: SegmentBuild | None = None
        self._fault, self._retry_at = "", 0.0
        folder.mkdir(exist_ok=True)
        for path in folder.iterdir():
            if not self.exists(path.name):  # a kill cut its making or its dropping short
                shutil.rmtree(path, ignore_errors=True)

    def dispatch(self, method: str, *arguments: Any) -> Any:
        """Call a method, and again without its collection if that turns out to be unreadable.

        Raises DisturbedError if open files were changed from outside. Their collections are then unlisted.
        """
        try:
            return getattr(self, method)(*arguments)
        except BaseException as error:
            if disturbed := [
                name for name, each in self._open.items() if each.segments.inventory.disturbance()
            ]:
                for name in disturbed:
                    (self._folder / name / LIST).unlink(missing_ok=True)
                raise DisturbedError(f"the files of {', '.join(disturbed)} were changed") from error
            name = arguments[0] if arguments else ""
            if name not in self._open or self._open[name].is_readable:
                raise
            self._drop_damaged(name, error)
        return getattr(self, method)(*arguments)

    def names(self) -> list[str]:
        return [path.parent.name for path in self._folder.glob(f"*/{LIST}")]

    def exists(self, name: str) -> bool:
        return (self._folder / name / LIST).exists()

    def create(self, name: str, config: Json) -> None:
        """If the collection is there already, its later segments take the new tuning."""
        if not self._if_whole(name):
            SegmentList.create(self._folder / name, config)  # its first segment is made when it is first used
        else:
            self._collection(name).segments.tune(config)

    def drop(self, name: str) -> None:
        (self._folder / name / LIST).unlink(missing_ok=True)
        if collection := self._open.pop(name, None):
            self._abandon(collection.segments)
            collection.segments.close()
        shutil.rmtree(self._folder / name, ignore_errors=True)

    def index_field(self, name: str, field: str, schema: Json) -> None:
        self._collection(name).segments.index_field(field, schema)

    def upsert(self, name: str, points: Sequence[Point]) -> None:
        self._if_whole(name)
        self._unflushed.add(name)
        self._collection(name).upsert(points)

    def delete(self, name: str, where: Conditions) -> None:
        if collection := self._if_whole(name):
            self._unflushed.add(name)
            collection.delete(where)

    def query(self, name: str, queries: Sequence[Query], ef_search: int) -> list[list[ScoredPoint]]:
        return self._collection(name).query(queries, ef_search)

    def vectors(self, name: str, ids: Sequence[str]) -> dict[str, Vector]:
        return self._collection(name).vectors(list(ids))

    def present(self, name: str, ids: Sequence[str]) -> list[str]:
        return collection.present(list(ids)) if (collection := self._if_whole(name)) else []

    def count(self, name: str) -> int:
        return collection.count() if (collection := self._if_whole(name)) else 0

    def scroll(self, name: str, limit: int, start: str | None) -> list[StoredPoint]:
        return self._collection(name).scroll(limit, start)

    def compact(self, name: str) -> None:
        """It is done once `is_indexing` is false. A running build may have read what is to be cleared."""
        if collection := self._if_whole(name):
            self._abandon(collection.segments)
            collection.segments.mark_for_compaction()
            self._retry_at = 0

    def is_indexing(self) -> bool:
        """Look at every collection, since the process that began the work may have been killed."""
        for name in self.names():
            self._if_whole(name)
        self.start_build()
        if time.monotonic() < self._retry_at:
            raise RuntimeError(f"a build failed ({self._fault}); see index/log in the data folder")
        return self.build is not None

    def start_build(self) -> None:
        """Start a build if one is due and none is running."""
        for collection in self._open.values():
            if not self.build and time.monotonic() >= self._retry_at and (due := collection.segments.due()):
                try:
                    self.build = SegmentBuild(collection.segments, due)
                except OSError as error:
                    self._give_up(error)

    def advance_build(self) -> None:
        """Call this once the build's connection is readable."""
        try:
            if self.build and self.build.advance():
                self.build = None
        except Exception as error:  # Edge raises nothing narrower
            self._give_up(error)

    def flush(self, closing: bool = False) -> None:
        """Queries wait meanwhile, so unless it is `closing` it passes over what has not been written."""
        for name, collection in self._open.items():
            if closing or name in self._unflushed:
                with suppress(DisturbedError):  # its files may now be another process's
                    collection.segments.flush(closing)
        self._unflushed.clear()

    def close(self) -> None:
        for collection in self._open.values():
            collection.segments.close()

    def _collection(self, name: str) -> Collection:
        if not (collection := self._open.get(name) or self._if_whole(name)):
            raise MissingCollectionError(f"index: there is no collection {name}")
        return collection

    def _if_whole(self, name: str) -> Collection | None:
        """Open a collection, or drop it if it is damaged. Raises DisturbedError if it changed while open."""
        if name in self._open:
            if not self.exists(name):
                raise DisturbedError(f"{name} was removed")
            self._open[name].segments.inventory.check_open()
        elif self.exists(name):
            try:
                self._open[name] = Collection(self._folder / name)
            except DamagedCollectionError as error:
                self._drop_damaged(name, error)
        return self._open.get(name)

    def _drop_damaged(self, name: str, error: BaseException) -> None:
        logger.error("The collection %s is damaged, and is dropped: %s", name, error)
        self.drop(name)

    def _give_up(self, error: Exception) -> None:
        logger.error("A build failed", exc_info=error)
        self._fault, self._retry_at = str(error) or "its process ended", time.monotonic() + RETRY_S
        self._abandon()

    def _abandon(self, only: SegmentList | None = None) -> None:
        if self.build and only in (None, self.build.segments):
            self.build.abandon()
            self.build = None
