"""Calls that bring a file. Each holds a thread for as long as it lasts, and lookups must keep some."""

import threading
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from resight.api.guard import Behaviour, Call, first_of
from resight.errors import BusyError
from resight.settings import Settings


class Streams:
    def __init__(self, settings: Settings) -> None:
        self._places = threading.Semaphore(settings.api.threads // 2)
        self._timeout_s = settings.fetching.timeout_s

    def taken_by(self, receive: Callable[[Any, Iterator[bytes], Call], Any]) -> Behaviour:
        """`receive` is given the first message, and the `chunk` of each."""

        def answer(requests: Iterator[Any], call: Call) -> Any:
            if not self._places.acquire(blocking=False):
                raise BusyError("too many files are being streamed at once (half of api.threads): try again")
            watchdog = threading.Timer(self._timeout_s, call.context.cancel)
            try:
                watchdog.start()
                first = first_of(requests)
                return receive(first, (request.chunk for request in chain([first], requests)), call)
            finally:
                watchdog.cancel()
                self._places.release()

        return answer
