"""Spreads one video's inference over the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import cv2

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _workers(cores: int) -> ThreadPoolExecutor:
    """One pool for every stage and video, so that networks never outnumber the cores."""
    cv2.setNumThreads(0)
    return ThreadPoolExecutor(cores, thread_name_prefix="inference")


def map_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], cores: int, ahead: int
) -> Iterator[Result]:
    """Like `map`, with up to `ahead` items taken before the first of them is yielded."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(_workers(cores).submit(work, item))
        if len(pending) >= ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
