"""Work that a service repeats in the background."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from resight.errors import ResightError

logger = logging.getLogger(__name__)

LEAVING_S = 1.0
"""A round in progress has this long to end, so a chore must bear being cut off."""


@contextmanager
def retried_later(name: str) -> Iterator[None]:
    """Log a fault in one round of a loop, with its traceback if it is a bug, and let the loop go on."""
    try:
        yield
    except Exception as error:
        unforeseen = not isinstance(error, ResightError)
        logger.warning("%s failed, and will be tried again: %s", name, error, exc_info=unforeseen)


@contextmanager
def repeating(name: str, chore: Callable[[], None], interval_s: float) -> Iterator[None]:
    """Do a chore now, and again after each interval, while the block lasts. A fault ends only its round."""
    stopping = threading.Event()

    def run() -> None:
        while not stopping.is_set():
            with retried_later(name):
                chore()
            stopping.wait(interval_s)

    thread = threading.Thread(target=run, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(LEAVING_S)
