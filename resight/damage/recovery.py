"""Finishes a repair of the index, and matches again the videos that came while it was incomplete."""

import math
import threading
import time

from resight.copies.lookup import CopyChecker
from resight.copies.stored_sound import index_sound
from resight.damage import marks
from resight.damage.blobs import despite_damage
from resight.matches.candidates import find_neighbours
from resight.moderation.screening import Screening
from resight.moderation.verdicts import rechecks
from resight.periodic import retried_later
from resight.settings import Settings
from resight.storage.catalog import analyses, videos
from resight.storage.catalog.index_state import Phase
from resight.storage.stores import Stores
from resight.videos import results

REPAIR_S = 10.0
"""The seconds that one upload or lookup spends on a repair of the index, enough for a small library."""
IDLE_S = 15.0
"""The seconds between a service's checks of the index, when no upload prompts one."""


class Recovery:
    """Catches up after a loss in the index. It is safe to share between threads, and every call blocks."""

    def __init__(self, settings: Settings, stores: Stores, screening: Screening | None = None) -> None:
        self._settings, self._stores = settings, stores
        self._screening = screening or Screening(settings, stores)
        self._find_copies = CopyChecker(settings.copies, stores)
        self._one_at_a_time = threading.Lock()

    def catch_up(self, limit_s: float = math.inf) -> None:
        """Do what is left of a repair, for about so long, unless another thread is doing that."""
        if self._one_at_a_time.acquire(blocking=False):
            try:
                deadline = time.monotonic() + limit_s
                while (left_s := deadline - time.monotonic()) > 0 and self._take_a_step(left_s):
                    pass
            finally:
                self._one_at_a_time.release()

    def run(self, stopping: threading.Event) -> None:
        """Watch the index and repair it, until the process is stopping."""
        while not stopping.wait(IDLE_S):
            with retried_later("A check of the index"):
                self._screening.repair.check()
                self.catch_up(IDLE_S)

    def rematch(self, video_id: str) -> None:
        """Find a stored video's matches, copies and evidence again. No copy or evidence is withdrawn."""
        catalog = self._stores.catalog

        def match() -> None:
            record = videos.record_of(catalog, video_id)
            if record and not marks.is_marked(catalog, video_id):
                index_sound(video_id, self._stores)  # it may have come after the rest
                found = find_neighbours(analyses.majors_of(catalog, video_id), self._settings, self._stores)
                results.replace_matches(catalog, video_id, record.revision, found)
                results.add_copies(catalog, video_id, record.revision, self._find_copies(video_id))

        despite_damage(self._stores, match)
        self._screening.check_again(video_id)

    def _take_a_step(self, limit_s: float) -> bool:
        """Return False if there is none to take."""
        catalog, repair = self._stores.catalog, self._screening.repair
        state = repair.restore_videos(limit_s)
        if state.phase != Phase.WHOLE:
            return False
        for video_id in (owed := rechecks.videos_owed(catalog, rechecks.OTHER_VIDEOS, limit=1)):
            self.rematch(video_id)
            if repair.stayed_whole(state):
                marks.release_video(catalog, video_id, rechecks.OTHER_VIDEOS)
        return bool(owed)
