"""Loads a stage's network when it is first needed."""

import threading
from collections.abc import Callable
from functools import cache
from typing import TypeVar

_Network = TypeVar("_Network")


def once(load: Callable[[], _Network]) -> Callable[[], _Network]:
    """Threads that ask meanwhile wait for the first. After a failure, the next one tries again."""
    lock, cached = threading.Lock(), cache(load)

    def loaded() -> _Network:
        with lock:
            return cached()

    return loaded
