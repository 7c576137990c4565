"""Search by example over what is stored, and the limit on how many searches run at once."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from resight.damage import marks
from resight.damage.index_guard import require_whole
from resight.errors import BlobsError, BusyError, PictureError, RequestError, StoreError
from resight.identifiers import unknown_video
from resight.models.arrays import Array, Picture
from resight.search import scopes
from resight.search.scopes import Scope
from resight.search.shortlists import draw_shortlist
from resight.search.stored_chunks import open_chunks
from resight.settings import Settings
from resight.storage.catalog import analyses, listing
from resight.storage.catalog.chunks import ChunkRecord
from resight.storage.packs import jpeg_at
from resight.storage.stores import Stores
from resight.v1 import analysis_pb2, search_pb2
from resight.vision.instance_search.checks import Embed
from resight.vision.instance_search.example import prepare
from resight.vision.instance_search.example_files import Box, read_flattenings
from resight.vision.instance_search.finder import find_sightings
from resight.vision.instance_search.sightings import Sighting

MAX_TOP = 1000
MAX_FILTER_IDS = 1000
_DECIMALS = 4


class Searcher:
    """Finds an example in the stored videos. Threads may share it, and every call blocks."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._settings, self._stores = settings, stores
        self._loading = threading.Lock()
        self._embedder: Future[Embed] | None = None

    def prepare(self) -> None:
        """Load the index now, which would otherwise cost the first search its deadline."""
        with suppress(StoreError):  # the search that needs it will say so
            if scopes.video_ids(self._stores.catalog, Scope(), limit=1):
                self._stores.chunk_index().prepare()

    def search(
        self,
        picture: bytes,
        box: Box | None,
        scope: Scope,
        top: int,
        deadline: float = math.inf,
        clock: Callable[[], float] = time.monotonic,
    ) -> search_pb2.Sightings:
        """Raises PictureError for an example that is of no use. `deadline` is a time on `clock`."""
        check_bounds(scope, top)
        settings = self._settings.search
        pixels, *others = read_flattenings(picture, settings.example, box)
        if not len((example := prepare(pixels, others)).points):
            raise PictureError("the picture is blank: it has no corners or spots to look for")
        require_whole("chunks", self._settings, self._stores)
        listed = draw_shortlist(example, scope, self._stores, settings.shortlist, deadline, clock)
        embed = partial(self._embed, wait=deadline == math.inf)
        set_aside = marks.marked_videos(self._stores.catalog)
        chunks = open_chunks(self._stores, listed.records)
        found = find_sightings(
            example, chunks, settings, top, deadline, embed, clock, is_ranked=listed.is_ranked
        )
        self._refuse_if_damaged(listed.records, known=set_aside if found.examined_chunks else ())
        return search_pb2.Sightings(
            hits=map(_message, self._still_within(scope, found.sightings)),
            total_chunks=listed.total_chunks,
            examined_chunks=found.examined_chunks,
            timed_out=listed.timed_out or found.timed_out,
        )

    def read_file(self, path: Path) -> bytes:
        """No more of it than shows that it is too large."""
        try:
            with path.open("rb") as file:
                return file.read(self._settings.search.example.max_bytes + 1)
        except OSError as error:
            raise PictureError(f"the picture is unreadable: {error.strerror}") from error

    def read_moment(self, video_id: str, time_s: float) -> bytes:
        """The keyframe that stands for a time in a stored video."""
        analysis = analyses.analysis_of(self._stores.catalog, video_id)
        if not analysis.keyframes:
            if listing.status_of(self._stores.catalog, video_id) is None:
                raise unknown_video(video_id)
            raise RequestError(f"{video_id} has no keyframes: it is pending, or it failed")
        if not 0 <= time_s <= analysis.media.duration_s:
            raise RequestError(f"{video_id} lasts {analysis.media.duration_s:.2f} s, and has no {time_s:g} s")
        return jpeg_at(self._stores.blobs, analysis, time_s)

    def _refuse_if_damaged(self, records: Sequence[ChunkRecord], known: Iterable[str]) -> None:
        """The search that meets a damaged video says so. Later ones pass over it, if they have another."""
        news = set(marks.marked_videos(self._stores.catalog)).difference(known)
        if damaged := sorted(news.intersection(record.video_id for record in records)):
            raise BlobsError(f"blobs: the stored data of {damaged[0]} is damaged, and is set aside")

    def _still_within(self, scope: Scope, sightings: Sequence[Sighting]) -> Iterable[Sighting]:
        """A video may have been deleted, or made private, while it was searched."""
        named = Scope(list({each.video_id for each in sightings}), include_private=scope.include_private)
        kept = set(scopes.video_ids(self._stores.catalog, named, len(named.video_ids)))
        return (each for each in sightings if each.video_id in kept)

    def _embed(self, crop: Picture, wait: bool) -> Array | None:
        """Few examples need the embedder, so the first that does starts it loading."""
        with self._loading:
            if self._embedder is None or (self._embedder.done() and self._embedder.exception()):
                loader = ThreadPoolExecutor(1, "load")
                self._embedder = loader.submit(self._load_embedder)
                loader.shutdown(wait=False)
            loading = self._embedder
        return loading.result()(crop) if wait or loading.done() else None

    def _load_embedder(self) -> Embed:
        from resight.models.embedder import Embedder

        embedder = Embedder(self._settings.reid, self._settings.inference)
        return lambda crop: embedder(crop).summary


def check_bounds(scope: Scope, top: int) -> None:
    if not 1 <= top <= MAX_TOP:
        raise RequestError(f"top must be from 1 to {MAX_TOP}, not {top}")
    if max(len(scope.video_ids), len(scope.uploader_ids)) > MAX_FILTER_IDS:
        raise RequestError(f"a filter holds at most {MAX_FILTER_IDS} ids")


def _message(sighting: Sighting) -> search_pb2.Sighting:
    rows = sighting.boxes.round(_DECIMALS).tolist()
    return search_pb2.Sighting(
        video_id=sighting.video_id,
        score=sighting.score,
        confident=sighting.confident,
        boxes=[analysis_pb2.Box(time_s=time_s, x=x, y=y, w=w, h=h) for time_s, x, y, w, h in rows],
    )


class SearchSlots:
    """Bounds the searches that run and wait, so that lookups keep their threads. Threads may share it."""

    def __init__(self, settings: Settings) -> None:
        self._admitted = threading.Semaphore(max(1, settings.api.threads // 4))
        self._running = threading.Semaphore(settings.search.serving.at_once)

    @contextmanager
    def take(self, timeout_s: float) -> Iterator[None]:
        """Hold a slot. Raises BusyError if too many searches wait already, or if no slot frees in time."""
        with _holding(self._admitted, 0), _holding(self._running, timeout_s):
            yield


@contextmanager
def _holding(semaphore: threading.Semaphore, timeout_s: float) -> Iterator[None]:
    if not semaphore.acquire(timeout=timeout_s):
        raise BusyError("too many searches are running or waiting: try again")
    try:
        yield
    finally:
        semaphore.release()
