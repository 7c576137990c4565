"""Spreads one video's inference over the cores."""

import ctypes
import platform
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import cv2

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _workers(cores: int) -> ThreadPoolExecutor:
    """One pool for every stage and video, so that networks never outnumber the cores."""
    cv2.setNumThreads(0)
    if platform.libc_ver()[0] == "glibc":
        # By default each picture's buffers go back to the kernel, and are faulted in again for the next.
        for option, size in (_M_TRIM_THRESHOLD, 64 << 20), (_M_MMAP_THRESHOLD, 32 << 20):
            ctypes.CDLL(None).mallopt(option, size)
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
