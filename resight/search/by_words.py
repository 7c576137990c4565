"""Ranks videos by a description in words, and previews what a description would flag."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial

from sqlalchemy import exists, func, select

from resight.damage.index_guard import require_whole
from resight.errors import ResightError
from resight.identifiers import as_text
from resight.models.arrays import Array
from resight.periodic import LEAVING_S
from resight.search.descriptions import scorer_for
from resight.search.frame_vectors import FrameVectors
from resight.search.scopes import Scope
from resight.search.searcher import check_bounds
from resight.settings import Settings
from resight.storage.catalog import index_state
from resight.storage.catalog.database import IDS, rows_for
from resight.storage.catalog.schema import analyses, damaged_videos, videos
from resight.storage.index import frames
from resight.storage.index.frames import FrameHit
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Box
from resight.v1.recognition_pb2 import Preview
from resight.v1.search_pb2 import Sighting, Sightings
from resight.vision.recognition.scoring import Scorer, score

logger = logging.getLogger(__name__)

DEEPENING = 4
"""The index is asked for this many keyframes for each video that is wanted, and then as many times more."""
NAMED_VIDEOS = 5000
"""A filter that passes no more videos than this is applied by the index, and any other to its answers."""
FIRST_PAGE = 1000
PREVIEWED = 12
"""A preview shows this many of the best hits, and as many borderline ones."""
RECHECK_S = 60.0
"""A server looks this often for videos that the index lacks. Uploads are indexed as they arrive."""

Progress = Callable[[float], None]

_IS_SEARCHABLE = (
    exists().where(analyses.c.video_id == videos.c.video_id),
    ~exists().where(damaged_videos.c.video_id == videos.c.video_id),
)


class _StoppedError(ResightError):
    """The searcher has been closed."""


class WordSearcher:
    """Threads may share it, and every call blocks.

    The first search reads every earlier upload. With a deadline, that goes on in the background, and the
    answer says that it timed out.
    """

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._settings, self._stores = settings, stores
        self.vectors = FrameVectors(settings, stores)
        self._starting, self._closed = threading.Lock(), threading.Event()
        self._reading: Future[None] | None = None
        self._whole_at, self._whole_generation = -math.inf, -1

    def prepare(self) -> None:
        """If words are in use, load now what would otherwise cost the first search its deadline."""
        with suppress(ResightError):  # the search that needs it will say so
            if self.vectors.is_in_use():
                self.search("a picture", Scope(), 1, deadline=time.monotonic())

    def search(
        self, words: str, scope: Scope, top: int, deadline: float = math.inf, progress: Progress | None = None
    ) -> Sightings:
        """Return the best keyframe of each video. `deadline` is a time on the monotonic clock."""
        check_bounds(scope, top)
        scorer = scorer_for(words, self._settings.inference)
        is_whole = self._catch_up(deadline, progress)
        hits = (_sighting(hit, scorer) for hit in self._best(scorer, scope, top))
        return Sightings(query=as_text(words), hits=hits, timed_out=not is_whole)

    def preview(self, words: str, deadline: float = math.inf, progress: Progress | None = None) -> Preview:
        scorer = scorer_for(words, self._settings.inference)
        is_whole = self._catch_up(deadline, progress)
        flagged = self.within(scorer.weights, scorer.cosine_at(0))
        with self._stores.catalog.reading() as connection:
            examined = connection.execute(
                select(func.count()).where(*_IS_SEARCHABLE).select_from(videos)
            ).scalar_one()
        if not is_whole:
            examined = max(examined - len(self.vectors.index.missing_videos()), len(flagged))
        last_flagged = flagged[PREVIEWED:][-PREVIEWED // 2 :]
        next_best = self._best(scorer, Scope(), len(flagged) + PREVIEWED - len(last_flagged), exact=True)
        return Preview(
            words=as_text(words),
            examined_videos=examined,
            flagged_videos=len(flagged),
            flagged_share=len(flagged) / max(examined, 1),
            best=(_sighting(hit, scorer) for hit in flagged[:PREVIEWED]),
            borderline=(_sighting(hit, scorer) for hit in (*last_flagged, *next_best[len(flagged) :])),
            timed_out=not is_whole,
        )

    def within(self, direction: Array, min_cosine: float, exact: bool = True) -> list[FrameHit]:
        """Return the best keyframe of each indexed video that has one so near to a direction."""
        limit, ask = FIRST_PAGE, partial(self.vectors.index.nearest, min_cosine=min_cosine, exact=exact)
        while len(hits := ask(direction, limit)) == limit:
            limit *= DEEPENING
        return self._best_of_each(hits, Scope())

    def close(self) -> None:
        self._closed.set()
        if self._reading:
            wait([self._reading], LEAVING_S)

    def _best(self, scorer: Scorer, scope: Scope, top: int, exact: bool = False) -> list[FrameHit]:
        within: Sequence[str] = ()
        if scope.is_narrowed:
            passing = select(videos.c.video_id).where(*scope.on_videos()).limit(NAMED_VIDEOS + 1)
            with self._stores.catalog.reading() as connection:
                if not (named := connection.scalars(passing).all()):
                    return []
            within = named if len(named) <= NAMED_VIDEOS else ()
        limit = DEEPENING * top
        while True:
            hits = self.vectors.index.nearest(scorer.weights, limit, within, exact=exact)
            if len(best := self._best_of_each(hits, scope)) >= top or len(hits) < limit:
                return best[:top]
            limit *= DEEPENING

    def _best_of_each(self, hits: Iterable[FrameHit], scope: Scope) -> list[FrameHit]:
        """Keep the first hit of each video whose revision is current, and which is within the scope."""
        best: dict[tuple[str, int], FrameHit] = {}
        for hit in hits:
            best.setdefault((hit.video_id, hit.revision), hit)
        query = select(videos.c.video_id, videos.c.revision).where(
            videos.c.video_id.in_(IDS), *_IS_SEARCHABLE, *scope.on_videos()
        )
        current = set(map(tuple, rows_for(self._stores.catalog, query, {video_id for video_id, _ in best})))
        return [hit for key, hit in best.items() if key in current]

    def _catch_up(self, deadline: float, progress: Progress | None) -> bool:
        """Have the earlier uploads indexed, and say whether they all are by the deadline."""
        require_whole(frames.KIND, self._settings, self._stores)
        if deadline == math.inf:
            self.vectors.catch_up(progress or (lambda _share: None))
            return True
        generation = index_state.read(self._stores.catalog).generation
        is_whole = generation == self._whole_generation and self.vectors.is_in_use()
        if is_whole and time.monotonic() < self._whole_at + RECHECK_S:
            return True
        with self._starting:
            if self._reading is None or self._reading.done():
                self._reading = Future()
                threading.Thread(target=self._read, args=(self._reading, generation), daemon=True).start()
            reading = self._reading
        if not is_whole:
            try:
                reading.result(max(deadline - time.monotonic(), 0))
            except TimeoutError:
                return False
        return True

    def _read(self, outcome: Future[None], generation: int) -> None:
        """Only once some video has vectors do matchers index uploads. So a first pass proves nothing."""

        def tick(_share: float) -> None:
            if self._closed.is_set():
                raise _StoppedError

        try:
            if not self.vectors.is_in_use():
                self.vectors.catch_up(tick)
            if self.vectors.is_in_use():
                self.vectors.catch_up(tick)
                self._whole_at, self._whole_generation = time.monotonic(), generation
        except Exception as error:
            if not self._closed.is_set():
                logger.warning("The next search by words will go on reading the earlier uploads: %s", error)
            outcome.set_exception(error)
        else:
            outcome.set_result(None)


def _sighting(hit: FrameHit, scorer: Scorer) -> Sighting:
    """The boxes hold the whole picture, and the middle one is at the keyframe."""
    margin = scorer.margin_at(hit.cosine)
    boxes = (Box(time_s=time_s, w=1, h=1) for time_s in hit.times_s)
    return Sighting(video_id=hit.video_id, score=score(margin), confident=margin >= 0, boxes=boxes)
