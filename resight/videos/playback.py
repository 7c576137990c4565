"""Plays some seconds of a stored video from its source, for as long as that can be fetched."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from resight.errors import BusyError, RequestError, VideoError
from resight.settings import Settings
from resight.storage import files
from resight.storage.catalog.videos import Record
from resight.video.decoder import Decoder
from resight.video.results import Excerpt
from resight.videos.fetching import FetchError, fetch

MAX_LENGTH_S = 60.0
"""A longer stretch is played from its start for this long."""
AT_ONCE = 2
WAIT_S = 10.0


class Playback:
    """Threads may share it. Nothing is kept of a file, or of what was cut from it."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._slots = settings, threading.Semaphore(AT_ONCE)

    def clip(self, video: Record, excerpt: Excerpt) -> bytes:
        """Return a small MP4 file. Blocks, and raises VideoError unless the source has the video's bytes."""
        if not 0 <= excerpt.start_s < excerpt.end_s <= self._settings.video.limits.max_duration_s * 2:
            raise RequestError("a stretch to play needs a start, and a later end")
        excerpt = replace(excerpt, end_s=min(excerpt.end_s, excerpt.start_s + MAX_LENGTH_S))
        if not self._slots.acquire(timeout=WAIT_S):
            raise BusyError("other stretches are being cut: try again in a moment")
        try:
            with self._source(video) as path, closing(Decoder(self._settings.video)) as decoder:
                return decoder.cut(path, excerpt)
        except (FetchError, VideoError) as error:
            raise VideoError(f"it cannot be played, so only its keyframes remain: {error}") from error
        finally:
            self._slots.release()

    @contextmanager
    def _source(self, video: Record) -> Iterator[Path]:
        """A local file that was ingested may lie outside the roots. No other bytes than its are played."""
        max_bytes = self._settings.video.limits.max_bytes
        if not video.sha256:
            raise VideoError("its file was never read")
        if files.still_holds(video.uri, video.fingerprint, max_bytes):
            yield files.path_of(video.uri)
        elif video.uri.startswith("file:"):
            raise VideoError("its file has gone or has changed")
        else:
            with fetch(video.uri, self._settings) as path:
                if files.fingerprint(path, max_bytes).sha256 != video.sha256:
                    raise VideoError("its file has changed")
                yield path
