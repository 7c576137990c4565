"""Waiting out the faults of our own stores, for as long as they last."""

import logging
import threading
from collections.abc import Callable
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception, wait_random_exponential

from resight import metrics
from resight.errors import ResightError, VideoError
from resight.storage.fetching import FetchError

logger = logging.getLogger(__name__)

FIRST_BACKOFF_S = 0.2

_Result = TypeVar("_Result")


class HandedBack(BaseException):
    """The process is stopping, and leaves this work to another. No handler of faults may catch it."""


class Patience:
    """Safe to share between threads."""

    def __init__(self, stage: str, max_backoff_s: float, stopping: threading.Event) -> None:
        self._stage, self._stopping = stage, stopping
        self._backoff = wait_random_exponential(FIRST_BACKOFF_S, max_backoff_s, min=FIRST_BACKOFF_S)
        self._troubled: set[int] = set()

    def __call__(self, action: Callable[[], _Result]) -> _Result:
        """Block until `action` succeeds or raises a fault that is not ours. Raises HandedBack on stopping."""
        retrying = Retrying(
            retry=retry_if_exception(_is_ours),
            wait=self._backoff,
            sleep=self._sleep,
            before_sleep=self._report,
        )
        try:
            return retrying(action)
        finally:
            self._troubled.discard(threading.get_ident())

    def is_untroubled(self) -> bool:
        return not self._troubled

    def _sleep(self, seconds: float) -> None:
        if self._stopping.wait(seconds):
            raise HandedBack

    def _report(self, state: RetryCallState) -> None:
        self._troubled.add(threading.get_ident())
        fault = str(state.outcome and state.outcome.exception())
        store = fault.partition(":")[0]
        metrics.RETRIES.labels(self._stage, store if store in metrics.STORES else "other").inc()
        logger.warning("Trying again in %.1f s: %s", state.upcoming_sleep, fault)


def _is_ours(error: BaseException) -> bool:
    return isinstance(error, ResightError | OSError) and not isinstance(error, VideoError | FetchError)
