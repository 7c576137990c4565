"""Searches take turns, whichever face they come by, so that lookups keep their threads and cores."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from resight.errors import BusyError
from resight.settings import Settings


class SearchTurns:
    """Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        self._places = threading.Semaphore(max(1, settings.api.threads // 4))
        self._turns = threading.Semaphore(settings.search.serving.at_once)

    @contextmanager
    def take(self, patience_s: float) -> Iterator[None]:
        """Raises BusyError if too many wait already, or if no turn comes in time."""
        with _holding(self._places, 0), _holding(self._turns, patience_s):
            yield


@contextmanager
def _holding(semaphore: threading.Semaphore, patience_s: float) -> Iterator[None]:
    if not semaphore.acquire(timeout=patience_s):
        raise BusyError("too many searches are running or waiting: try again")
    try:
        yield
    finally:
        semaphore.release()
