"""The segments that make up one collection, each an Edge shard, and the file that lists them.

The last segment takes every write, behind Edge's log. When it is full it is sealed: it can then only lose
points, until a build replaces it with an indexed one. Each such change is one rename of the list, and a
folder that is not listed is rubbish. The stored files call a segment a "part".
"""

import json
import os
import shutil
import threading
import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import qdrant_edge as edge

from resight.storage.index.backend import Json
from resight.storage.index.edge import translation
from resight.storage.index.edge.inventory import DamagedCollectionError, Inventory

LIST = "parts.json"
FREQUENCIES = "frequencies"
SLACK = 1.25
"""Segments are sealed at slightly different sizes, and those within this ratio count as equal."""

READ_AHEAD_FILES = ("vector_index*/*", "quantized.data")
"""Queries jump about in these files."""
READ_AHEAD_DELAY_S = 2
"""A command that asks one question has left by then."""


@dataclass(eq=False)
class EdgeSegment:
    name: str
    shard: edge.EdgeShard
    built_with: int | None = None
    """This is the number of points that it was built with, or None while it waits for a build."""
    lost: list[Any] = field(default_factory=list)
    """It has lost these ids since a build began to read it."""
    is_being_read: bool = False

    def __len__(self) -> int:
        return self.shard.info().points_count

    def remove(self, ids: list[Any], has_log: bool = False) -> None:
        """A segment that may have no log is flushed, which holds up every query until the disk has it."""
        self.shard.update(edge.UpdateOperation.delete_points(ids))
        if not has_log:
            self.shard.flush()
        if self.is_being_read:
            self.lost += ids

    def pages(self, size: int, which: edge.Filter | None = None) -> Iterator[list[edge.Record]]:
        """Yield whole points. The segment may lose some between pages."""
        start = None
        while True:
            request = edge.ScrollRequest(start, size, which, with_payload=True, with_vector=True)
            points, start = self.shard.scroll(request)
            if points:
                yield points
            if start is None:
                return


class SegmentList:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.inventory = Inventory(folder)
        self.inventory.check_stored()
        try:
            listed = json.loads((folder / LIST).read_bytes())
            self.config: Json = listed["config"]
            self.fields: dict[str, Json] = listed["fields"]
            self.all = [self.load(name, built_with) for name, built_with in listed["parts"]]
        except BaseException as error:  # Edge raises nothing narrower, and a panic is no Exception
            _rule_out_the_machine(folder)
            raise DamagedCollectionError(f"{folder} cannot be opened: {error}") from error
        for path in folder.iterdir():
            if path.is_dir() and path.name not in dict(listed["parts"]):
                shutil.rmtree(path, ignore_errors=True)
        if not self.all:
            self.seal()
        _read_ahead_soon(folder)

    @staticmethod
    def create(folder: Path, config: Json) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        _write_list(folder, config, {}, [])

    @property
    def sizes(self) -> dict[str, int]:
        sizes: dict[str, int] = self.config["parts"]
        return sizes

    def load(self, name: str, built_with: int | None) -> EdgeSegment:
        return EdgeSegment(name, edge.EdgeShard.load(str(self.folder / name)), built_with)

    def tune(self, config: Json) -> None:
        tuned = self.config | {key: config[key] for key in ("parts", "hnsw_config") if key in config}
        if tuned != self.config:
            self.config = tuned
            self._list(self.all)

    def index_field(self, name: str, schema: Json) -> None:
        if self.fields.get(name) != schema:
            self.inventory.take([])  # an index that is made again may have other files
            for segment in self.all:
                segment.shard.update(translation.field_index(name, **schema))
                segment.shard.flush()
            self.fields[name] = schema
            self._list(self.all)

    def seal(self) -> None:
        """Send later writes to a new segment."""
        name = new_name()
        shard = create_shard(self.folder / name, translation.config(self.config, built=False), self.fields)
        self.flush()
        self._list([*self.all, EdgeSegment(name, shard)])

    def mark_for_compaction(self) -> None:
        """Make a build due for every segment that may hold the bytes of a point that it has lost."""
        for segment in self.all:
            if segment.built_with != len(segment):
                segment.built_with = None
        self.seal()

    def due(self) -> list[EdgeSegment]:
        """Choose the segments that should become one, oldest first.

        Those that wait for a build take in each one that is no larger than what has been gathered, as a
        binary counter carries. So segments are few, and a point is built again only as its segment doubles.
        """
        if all(segment.built_with is not None for segment in self.all[:-1]):
            return []
        chosen, total = set[EdgeSegment](), 0
        for segment in sorted(
            self.all[:-1], key=lambda segment: (segment.built_with is not None, len(segment))
        ):
            is_wanted = segment.built_with is None or len(segment) <= SLACK * total
            if not chosen or (is_wanted and total + len(segment) <= self.sizes["merged_points"]):
                chosen.add(segment)
                total += len(segment)
        return [segment for segment in self.all if segment in chosen]

    def replace(self, sources: Collection[EdgeSegment], built: Sequence[EdgeSegment]) -> None:
        kept = [segment for segment in self.all if segment not in sources]
        self._list([*built, *kept])
        for segment in sources:
            segment.shard.close()
            shutil.rmtree(self.folder / segment.name)

    def flush(self, closing: bool = False) -> None:
        self.inventory.check_open()
        for segment in self.all[-1:]:
            segment.shard.flush()
        self.take_inventory(closing)

    def take_inventory(self, closing: bool = False) -> None:
        self.inventory.take([FREQUENCIES, *(segment.name for segment in self.all)], closing)

    def close(self) -> None:
        for segment in self.all:
            segment.shard.close()

    def _list(self, segments: list[EdgeSegment]) -> None:
        self.inventory.check_open()
        _write_list(self.folder, self.config, self.fields, segments)
        self.all = segments
        self.take_inventory()


def new_name() -> str:
    return uuid.uuid4().hex[:12]


def create_shard(path: Path, config: edge.EdgeConfig, fields: dict[str, Json]) -> edge.EdgeShard:
    path.mkdir()
    shard = edge.EdgeShard.create(str(path), config)
    for name, schema in fields.items():
        shard.update(translation.field_index(name, **schema))
    shard.flush()
    return shard


def _rule_out_the_machine(folder: Path) -> None:
    """Raise if a want of rights, room, memory or descriptors may be why a collection does not open."""
    for path in folder.rglob("*"):
        if path.is_file():
            path.open("r+b").close()
    trial = folder / new_name()
    try:
        vectors = edge.EdgeVectorParams(size=1, distance=edge.Distance.Dot)
        create_shard(trial, edge.EdgeConfig(vectors=vectors), {}).close()
    finally:
        shutil.rmtree(trial, ignore_errors=True)


def _write_list(folder: Path, config: Json, fields: dict[str, Json], segments: list[EdgeSegment]) -> None:
    """The list reaches the disk before any segment that it no longer lists is removed."""
    listed = {
        "config": config,
        "fields": fields,
        "parts": [(segment.name, segment.built_with) for segment in segments],
    }
    draft = folder / f"{LIST}.new"
    draft.write_text(json.dumps(listed))
    _sync(draft)
    draft.replace(folder / LIST)
    _sync(folder)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def read_ahead(folder: Path) -> None:
    """Bring segments into the system's cache in order, which a disk does far faster than queries would."""
    block = bytearray(8 << 20)
    for pattern in READ_AHEAD_FILES:
        with suppress(OSError):  # a build may replace a segment meanwhile
            for path in folder.rglob(pattern):
                with path.open("rb", buffering=0) as file:
                    while file.readinto(block):
                        pass


def _read_ahead_soon(folder: Path) -> None:
    reader = threading.Timer(READ_AHEAD_DELAY_S, read_ahead, [folder])
    reader.daemon = True
    reader.start()
