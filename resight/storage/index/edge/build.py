"""Makes one indexed segment of some sealed ones, in a child process, since `optimize()` holds the GIL.

The old segments go on answering, and stay the truth until the new one is listed in their place.
"""

import fcntl
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterable
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from resight.children import IMPORT_PATH
from resight.storage.index.backend import Json, Point
from resight.storage.index.edge import translation
from resight.storage.index.edge.segments import EdgeSegment, SegmentList, create_shard, new_name, read_ahead

PAGE = 8
"""The child is given so many points at once. A lookup may wait behind them, and a socket must buffer them."""
NICENESS = 10
"""Lookups and ingest come first, and a busy machine still leaves a build a tenth of a core."""


class SegmentBuild:
    def __init__(self, segments: SegmentList, sources: list[EdgeSegment]) -> None:
        self.segments, self._sources, self._name = segments, sources, new_name()
        self._pages = (page for segment in sources for page in segment.pages(PAGE))
        self.connection, theirs = Pipe()
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=os.environ | IMPORT_PATH,
            )
        self.connection.send((segments.folder / self._name, segments.config, segments.fields))
        for segment in sources:
            segment.is_being_read, segment.lost = True, []

    def advance(self) -> bool:
        """Answer the child, once `connection` is readable. Return True when the new segment is in place."""
        if self.connection.recv() == "more":
            self.connection.send([translation.point_of(point) for point in next(self._pages, ())])
            return False
        built = self.segments.load(self._name, None)
        built.built_with = len(built)
        for name, schema in self.segments.fields.items():
            if name not in built.shard.info().payload_schema:
                built.shard.update(translation.field_index(name, **schema))
        built.remove([each for segment in self._sources for each in segment.lost])
        self.segments.replace(self._sources, [built])
        self.connection.close()
        threading.Thread(target=self._child.wait, daemon=True).start()
        return True

    def abandon(self) -> None:
        self._child.kill()
        self._child.wait()
        self.connection.close()
        for segment in self._sources:
            segment.is_being_read = False
        if all(segment.name != self._name for segment in self.segments.all):
            shutil.rmtree(self.segments.folder / self._name, ignore_errors=True)


def _ask_for_pages(parent: Connection) -> Iterable[list[Point]]:
    parent.send("more")
    while page := parent.recv():
        yield page
        parent.send("more")


def _build(parent: Connection, path: Path, config: Json, fields: dict[str, Json]) -> None:
    shard = create_shard(path, translation.config(config, built=True), fields)
    for page in _ask_for_pages(parent):
        shard.update(translation.upsert(page))
    # No Python runs during optimize(). This way, the parent's death raises SIGIO, which ends the process.
    fcntl.fcntl(parent, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(parent, fcntl.F_SETFL, os.O_ASYNC)
    shard.optimize()
    shard.flush()
    shard.close()
    read_ahead(path)
    parent.send("done")


if __name__ == "__main__":
    os.nice(NICENESS)
    with Connection(int(sys.argv[1])) as connection:
        _build(connection, *connection.recv())
