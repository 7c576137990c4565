"""Spreads a scan of the stored videos over the cores, a video to each."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import islice
from typing import TypeVar

TICK_INTERVAL_S = 0.1

Result = TypeVar("Result")


def scan(
    work: Callable[[str, Callable[[], None]], Result],
    video_ids: Sequence[str],
    workers: int,
    tick: Callable[[float], None],
) -> Iterator[Result]:
    """Yield each video's result as it comes. `work` calls its second argument often, which raises to end it.

    `tick` is given the share that is done, in the caller's thread alone. No work outlasts the iteration.
    """
    remaining, ended, done = iter(video_ids), threading.Event(), 0

    def go_on() -> None:
        if ended.is_set():
            raise CancelledError

    # The first video loads the networks, which can take minutes. Only in this thread can Ctrl-C end that.
    for video_id in islice(remaining, 1):
        tick(0)
        yield work(video_id, partial(tick, 0))
        done += 1
    running: set[Future[Result]] = set()
    with ThreadPoolExecutor(workers, "scan") as pool:
        try:
            while done < len(video_ids):
                tick(done / len(video_ids))
                running |= {
                    pool.submit(work, each, go_on) for each in islice(remaining, 2 * workers - len(running))
                }
                finished, running = wait(running, TICK_INTERVAL_S, FIRST_COMPLETED)
                yield from (each.result() for each in finished)
                done += len(finished)
        finally:
            ended.set()
            pool.shutdown(cancel_futures=True)
