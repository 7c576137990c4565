"""Spreads every video's heavy work over the cores."""

import ctypes
import platform
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import cv2
from threadpoolctl import threadpool_limits

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_SWITCH_INTERVAL_S = 0.001
"""A worker may wait this long for the GIL with its core idle. Python's default is five times this."""

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def tune_process() -> None:
    """Set this process up for several threads that work on pictures."""
    # The work is spread by keyframe, so these libraries' own threads would only spin.
    # Zero would turn them off too, but a call that is running in another thread divides by this number.
    cv2.setNumThreads(1)
    threadpool_limits(1, "blas")
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    if platform.libc_ver()[0] == "glibc":
        # By default each picture's buffers go back to the kernel, and are faulted in again for the next.
        for option, size in (_M_TRIM_THRESHOLD, 64 << 20), (_M_MMAP_THRESHOLD, 32 << 20):
            ctypes.CDLL(None).mallopt(option, size)


@cache
def _pool(workers: int) -> ThreadPoolExecutor:
    """Every stage and video shares one pool, so that networks never outnumber the cores."""
    tune_process()
    return ThreadPoolExecutor(workers, thread_name_prefix="inference")


def map_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int, ahead: int
) -> Iterator[Result]:
    """Work as `map` does, but take up to `ahead` items before the first of them is yielded."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(_pool(workers).submit(work, item))
        if len(pending) >= ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
