"""Data that is derived from a video's keyframes when it is first needed, and kept until the video goes."""

import hashlib
import threading
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from weakref import WeakValueDictionary

from sqlalchemy import Connection, Select, bindparam, exists, func, select

from resight.scanning import TICK_INTERVAL_S, scan
from resight.storage.catalog.analyses import stored_features
from resight.storage.catalog.database import insert_new
from resight.storage.catalog.derived_schema import derived_data
from resight.storage.catalog.schema import analyses, damaged_videos
from resight.storage.catalog.videos import lock
from resight.storage.messages import AnalysedVideo, VideoOrEntry
from resight.storage.stores import Stores
from resight.v1.stored_pb2 import EntryContents

PAGE = 64
"""The number of videos whose data is read at once."""

_ANY_NAMED = select(exists().where(derived_data.c.name == bindparam("name")))

Derive = Callable[[VideoOrEntry, Callable[[], None]], bytes]
"""Makes a video's data. It calls its second argument now and then, which raises to end the work."""


@dataclass(frozen=True, slots=True)
class Derived:
    video_id: str
    revision: int
    content: bytes


class DerivedData:
    """One kind of derived data. Threads and processes may share it, and every call blocks.

    `name` must change whenever `derive` would give other data, as with a new model. A call that derives
    raises DamagedBlobError if the video's keyframes are damaged, or have just been removed. `every`
    derives the data of `workers` videos at once.
    """

    def __init__(self, stores: Stores, name: str, derive: Derive, workers: int = 1) -> None:
        self._catalog, self._blobs = stores.catalog, stores.blobs
        self._name, self._derive, self._workers = name, derive, workers
        self._source_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()
        self._rows = _rows_named(name)

    def of(self, video: VideoOrEntry, tick: Callable[[], None] = lambda: None) -> bytes:
        """Return a video's data, derived now unless it or a duplicate has it. An entry's is not kept."""
        source = _source_of(video)
        same = self._rows.where(derived_data.c.source == source).limit(1)
        with self._locking(source, tick):
            with self._catalog.reading() as connection:
                known = connection.execute(same).first()
            content: bytes = known.content if known else self._derive(video, tick)
            if not isinstance(video, EntryContents) and not (
                known and known.video_id == video.upload.video_id
            ):
                self._keep(video, source, content)
        return content

    def stored(self, video_id: str) -> Derived | None:
        with self._catalog.reading() as connection:
            row = connection.execute(self._rows.where(derived_data.c.video_id == video_id)).first()
        return Derived(*row) if row else None

    def is_in_use(self) -> bool:
        """Say whether any video has this data."""
        with self._catalog.reading() as connection:
            return bool(connection.scalar(_ANY_NAMED, {"name": self._name}))

    def every(self, skip: Container[str], tick: Callable[[float], None]) -> Iterator[Derived]:
        """Yield the data of each undamaged video that is not in `skip`, and derive what is missing.

        `tick` is often given the share of the videos that are done. No transaction is held between pages.
        """
        is_damaged = exists().where(damaged_videos.c.video_id == analyses.c.video_id)
        wanted = select(analyses.c.video_id).where(~is_damaged)
        with self._catalog.reading() as connection:
            total = connection.execute(select(func.count()).select_from(wanted.subquery())).scalar_one()
        missing: list[str] = []
        done, after = 0, ""
        while True:
            page = wanted.where(analyses.c.video_id > after).order_by(analyses.c.video_id).limit(PAGE)
            with self._catalog.reading() as connection:
                video_ids = connection.scalars(page).all()
                rows = connection.execute(self._rows.where(derived_data.c.video_id.in_(video_ids)))
                stored = {row.video_id: Derived(*row) for row in rows}
            if not video_ids:
                break
            after = video_ids[-1]
            for video_id in video_ids:
                tick(done / max(total, done + 1))
                if video_id in skip:
                    done += 1
                elif video_id in stored:
                    done += 1
                    yield stored[video_id]
                else:
                    missing.append(video_id)

        def tick_rest(share: float) -> None:
            tick((done + share * len(missing)) / max(total, done + len(missing)))

        yield from filter(None, scan(self._derived_now, missing, self._workers, tick_rest))

    @contextmanager
    def _locking(self, source: str, tick: Callable[[], None]) -> Iterator[None]:
        """Make duplicates that come together wait for the first. `tick` goes on, and may end the wait."""
        with self._lock:
            source_lock = self._source_locks.setdefault(source, threading.Lock())
        while not source_lock.acquire(timeout=TICK_INTERVAL_S):
            tick()
        try:
            yield
        finally:
            source_lock.release()

    def _derived_now(self, video_id: str, tick: Callable[[], None]) -> Derived | None:
        """Return None if the video has gone meanwhile."""
        video = stored_features(self._catalog, video_id)
        with self._blobs.blaming():  # at once, before other threads' reads push this one's out of memory
            return Derived(video_id, video.upload.revision, self.of(video, tick)) if video.keyframes else None

    def _keep(self, video: AnalysedVideo, source: str, content: bytes) -> None:
        """Store the data only while its revision's analysis is stored, since the two are removed together."""
        video_id, revision = video.upload.video_id, video.upload.revision
        row = {"name": self._name, "video_id": video_id, "revision": revision, "source": source}
        with self._catalog.writing() as connection:
            record = lock(connection, {video_id}).get(video_id)
            is_analysed = connection.scalar(select(analyses.c.video_id).filter_by(video_id=video_id))
            if record and record.revision == revision and is_analysed:
                connection.execute(insert_new(connection, derived_data), row | {"content": content})


@cache
def _rows_named(name: str) -> Select[str, int, bytes]:
    columns = derived_data.c
    return select(columns.video_id, columns.revision, columns.content).where(columns.name == name)


def remove(connection: Connection, video_id: str) -> None:
    """Remove all that was derived from a video, within the transaction that removes its analysis."""
    connection.execute(derived_data.delete().filter_by(video_id=video_id))


def _source_of(video: VideoOrEntry) -> str:
    """Identify a video's keyframes without reading them. Other settings give one file other keyframes."""
    keyframes = [(each.time_s, each.blob.rpartition("/")[2], each.size) for each in video.keyframes]
    return hashlib.sha256(repr((video.media.sha256, keyframes)).encode()).hexdigest()
