"""Does a job under its lease. Entries and batches of hashes each keep their own leases in the catalog."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from resight.errors import ResightError, StoreError
from resight.moderation.signals import Tick

RENEWALS = 15
"""How often a lease is renewed within its length."""


class _InterruptedError(ResightError):
    """The job is outdated, or the process is stopping."""


@dataclass(frozen=True, slots=True)
class Lease:
    length_s: float
    renew: Callable[[float], bool]
    """It is given the share of the work that is done, and returns False if the job is outdated."""
    give_back: Callable[[], None]
    finish: Callable[[], None]

    def run(self, work: Callable[[Tick], None], stopping: threading.Event, tell: Tick | None = None) -> bool:
        """Block until the job is finished, or return False once it is interrupted and given back."""
        try:
            with self._renewed(stopping, tell) as tick:
                work(tick)
        except BaseException as error:
            with suppress(StoreError):  # then the lease runs out instead
                self.give_back()
            if not isinstance(error, _InterruptedError):
                raise
            return False
        self.finish()
        return True

    @contextmanager
    def _renewed(self, stopping: threading.Event, tell: Tick | None) -> Iterator[Tick]:
        """A thread renews the lease, since one step of the work may outlast it."""
        ended, outdated, share = threading.Event(), threading.Event(), 0.0

        def renew() -> None:
            while not ended.wait(self.length_s / RENEWALS):
                with suppress(StoreError):
                    if not self.renew(share):
                        outdated.set()

        def tick(done: float) -> None:
            nonlocal share
            if outdated.is_set() or stopping.is_set():
                raise _InterruptedError
            share = max(share, done)
            if tell:
                tell(share)

        renewer = threading.Thread(target=renew, name="lease", daemon=True)
        renewer.start()
        try:
            yield tick
        finally:
            ended.set()
            renewer.join()
