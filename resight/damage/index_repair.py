"""Notices that the index has lost something, and writes it again: first the entries, and then the videos."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from resight.copies.stored_footage import index_chunks
from resight.copies.stored_sound import index_sound
from resight.damage import marks
from resight.damage.blobs import EntryWatch, despite_damage
from resight.errors import StoreError
from resight.matches.faces import face_index, index_faces
from resight.matches.similar_videos import index_video
from resight.moderation.banks import entries
from resight.moderation.signals import Signal
from resight.settings import Settings
from resight.storage.catalog import analyses, index_state, listing, receipts
from resight.storage.catalog.chunks import chunks_of
from resight.storage.catalog.index_state import IndexState, Phase
from resight.storage.catalog.receipts import ENTRY_REVISION, NO_COLLECTION, Receipt
from resight.storage.index import integrity
from resight.storage.index.entries import KINDS
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import Kind

logger = logging.getLogger(__name__)

PAGE = 20
"""The number of videos that are restored under one lease."""
THOROUGH_INTERVAL_S = 60.0
"""The seconds between checks that look for every entry and its blobs. Other checks only count points."""
WAIT_S = 0.1


class IndexRepair:
    """Any number of threads and processes may run one. Every call blocks."""

    def __init__(
        self, settings: Settings, stores: Stores, signal: Callable[[Kind.ValueType], Signal]
    ) -> None:
        self._settings, self._stores, self._catalog = settings, stores, stores.catalog
        self._signal = signal
        self._watch_entries = EntryWatch(stores)
        self._thorough_at = -math.inf
        self._one_at_a_time = threading.Lock()

    def ready(self) -> IndexState:
        """Return once the index holds every entry that is being matched. It may still lack videos."""
        with self._one_at_a_time:
            self._stores.claim_index()
            state = self.check() if self._is_thorough_due() else index_state.read(self._catalog)
            while state.phase < Phase.VIDEOS:
                if state.phase == Phase.ENTRIES:
                    self._index_entries(only_with_job=False)
                    index_state.advance(self._catalog, state, Phase.VIDEOS)
                elif not self._under_lease(state, self._clear_entries):
                    time.sleep(WAIT_S)
                state = index_state.read(self._catalog)
            self._index_entries(only_with_job=True)
            return state

    def check(self, thoroughly: bool = False, quietly: bool = False) -> IndexState:
        """Begin a repair if the index has lost something, and log that unless `quietly`."""
        collections, is_thorough = self._stores.index().collections, thoroughly or self._is_thorough_due()
        self._stores.claim_index()
        state = index_state.read(self._catalog)
        lost = state.phase >= Phase.ENTRIES and integrity.loss(collections, self._catalog, is_thorough)
        if lost and index_state.begin_repair(self._catalog, state) and not quietly:
            logger.warning("The index has lost data, and is being repaired: %s.", lost)
        if is_thorough:
            self._watch_entries()
            self._thorough_at = time.monotonic()
        return index_state.read(self._catalog)

    def stayed_whole(self, since: IndexState) -> bool:
        """Say whether the index's answers since `ready` can be trusted. If not, ask it again."""
        return self.check().generation == since.generation

    def restore_videos(self, limit_s: float) -> IndexState:
        """Go on with a repair for about so long, unless another process is doing that."""
        deadline = time.monotonic() + limit_s
        while (state := self.ready()).phase == Phase.VIDEOS and time.monotonic() < deadline:
            if not self._under_lease(state, self._restore_page):
                break
        return state

    def finish(self, tick: Callable[[], None] = lambda: None) -> IndexState:
        """Return once the index is whole, whoever does the work. `tick` is called often, and may raise."""
        while (state := self.ready()).phase != Phase.WHOLE:
            tick()
            if not self._under_lease(state, self._restore_page):
                time.sleep(WAIT_S)
        return state

    def index_entry(self, entry_id: str, kind: Kind.ValueType) -> None:
        """Index an entry, or set it aside if it turns out to be damaged."""

        def index() -> None:
            if (contents := entries.contents_of(self._catalog, entry_id)) is not None:
                self._signal(kind).index(entry_id, contents)
                receipts.add(self._catalog, [Receipt(NO_COLLECTION, entry_id, ENTRY_REVISION, "", 0)])

        despite_damage(self._stores, index)

    def _index_entries(self, only_with_job: bool) -> None:
        for entry_id, kind in receipts.unindexed_entries(self._catalog, only_with_job):
            self.index_entry(entry_id, kind)

    def _is_thorough_due(self) -> bool:
        return time.monotonic() - self._thorough_at >= THOROUGH_INTERVAL_S

    def _clear_entries(self, state: IndexState) -> tuple[Phase, str]:
        """Empty the entries' collections. One that an index with no receipts lacked looks back again."""
        collections = self._stores.index().collections
        names = collections.of_videos(KINDS)
        if state.phase == Phase.UNCLAIMED:
            indexed = {owner_id for name in names for owner_id in collections.owners(name)}
            marks.look_back_again(self._catalog, set(entries.all_ids(self._catalog)) - indexed)
        for name in names:
            collections.discard(name)
        receipts.forget(self._catalog, revision=ENTRY_REVISION)
        return Phase.ENTRIES, ""

    def _restore_page(self, state: IndexState) -> tuple[Phase, str]:
        video_ids = [video.video_id for video in listing.page(self._catalog, state.position, PAGE)]
        restore_missing(self._settings, self._stores, video_ids)
        self.check()
        return (Phase.VIDEOS, video_ids[-1]) if video_ids else (Phase.WHOLE, "")

    def _under_lease(self, state: IndexState, step: Callable[[IndexState], tuple[Phase, str]]) -> bool:
        """Take a step, which gives the next phase and position. Return False if another process has it."""
        if not index_state.lease(self._catalog, state, self._settings.moderation.lease_s):
            return False
        try:
            following = step(state)
        except BaseException:
            with suppress(StoreError):  # then the lease runs out instead
                index_state.advance(self._catalog, state, state.phase, state.position)
            raise
        index_state.advance(self._catalog, state, *following)
        return True


def restore_objects(settings: Settings, stores: Stores, video_ids: Sequence[str]) -> None:
    majors = [major for video_id in video_ids for major in analyses.majors_of(stores.catalog, video_id)]
    stores.index().add(majors)


def restore_faces(settings: Settings, stores: Stores, video_ids: Sequence[str]) -> None:
    def restore(video_id: str) -> None:
        if not marks.is_marked(stores.catalog, video_id):
            index_faces(analyses.majors_of(stores.catalog, video_id), settings, stores)

    for video_id in video_ids if settings.face_models else ():
        despite_damage(stores, partial(restore, video_id))


def restore_chunks(settings: Settings, stores: Stores, video_ids: Sequence[str]) -> None:
    for video_id in video_ids:
        despite_damage(stores, partial(index_chunks, video_id, stores))


def restore_sounds(settings: Settings, stores: Stores, video_ids: Sequence[str]) -> None:
    for video_id in video_ids:
        despite_damage(stores, partial(index_sound, video_id, stores))


def restore_missing(settings: Settings, stores: Stores, video_ids: Sequence[str]) -> None:
    """Write the points that the index lacks, and take receipts for the rest without reading their blobs."""
    faces = face_index(settings, stores)
    for video_id in video_ids:
        majors = analyses.majors_of(stores.catalog, video_id)
        if not stores.index().confirm(majors):
            restore_objects(settings, stores, [video_id])
        index_video(video_id, stores)
        if faces and not faces.confirm([major.key for major in majors]):
            restore_faces(settings, stores, [video_id])
        if not stores.chunk_index().confirm(chunks_of(stores.catalog, video_id)):
            restore_chunks(settings, stores, [video_id])
        restore_sounds(settings, stores, [video_id])  # only its blob says which points it has
