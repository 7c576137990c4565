"""Waits out the faults of our own stores, for as long as they last."""

import logging
import random
import threading
from collections.abc import Callable
from typing import TypeVar

from resight import metrics
from resight.consumers.blame import is_outage
from resight.errors import StoreError

logger = logging.getLogger(__name__)

FIRST_BACKOFF_S = 0.2

_Result = TypeVar("_Result")


class HandedBack(BaseException):
    """The process is stopping, and leaves this work to another. No handler of faults may catch it."""


class RetryPolicy:
    """Repeats an action with exponential backoff during an outage. Safe to share between threads."""

    def __init__(self, stage: str, max_backoff_s: float, stopping: threading.Event) -> None:
        self._stage, self._max_backoff_s, self._stopping = stage, max_backoff_s, stopping
        self._troubled: set[int] = set()

    def __call__(self, action: Callable[[], _Result]) -> _Result:
        """Block until `action` succeeds or raises a fault that is not ours. Raises HandedBack on stopping."""
        # Not tenacity, which ties each fault into a cycle: its sockets would stay open until a collection.
        longest_s = FIRST_BACKOFF_S
        try:
            while True:
                try:
                    return action()
                except Exception as error:
                    if not is_outage(error):
                        raise
                    self._pause(error, random.uniform(FIRST_BACKOFF_S, longest_s))
                longest_s = min(2 * longest_s, self._max_backoff_s)
        finally:
            self._troubled.discard(threading.get_ident())

    def is_untroubled(self) -> bool:
        return not self._troubled

    def _pause(self, error: Exception, seconds: float) -> None:
        self._troubled.add(threading.get_ident())
        metrics.RETRIES.labels(self._stage, error.store if isinstance(error, StoreError) else "other").inc()
        logger.warning("Trying again in %.1f s: %s", seconds, str(error))
        if self._stopping.wait(seconds):
            raise HandedBack
