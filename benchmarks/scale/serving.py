"""Runs `resight serve` on a data folder, and times calls to it."""

import socket
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import grpc
import numpy as np

from benchmarks.measuring import RESIGHT

PATIENT_S = 120
IN_FLIGHT = 4


@contextmanager
def serving(data: Path, *assignments: str) -> Iterator[grpc.Channel]:
    port = free_port()
    settings = (f"api.port={port}", "monitoring.port=0", "monitoring.log_level=WARNING", *assignments)
    command = [*RESIGHT, "serve", "--data", data, *(f"--set={each}" for each in settings)]
    with subprocess.Popen(command) as server, grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
        try:
            grpc.channel_ready_future(channel).result(PATIENT_S)
            yield channel
        finally:
            server.terminate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def under_load(method: grpc.UnaryUnaryMultiCallable, requests: Iterable[object]) -> tuple[float, list[float]]:
    """Calls a second, and the time of each, with a few always in flight."""

    def call(request: object) -> float:
        return seconds_of(lambda: method(request, timeout=PATIENT_S))

    started = time.perf_counter()
    with ThreadPoolExecutor(IN_FLIGHT) as callers:
        times_s = list(callers.map(call, requests))
    return len(times_s) / (time.perf_counter() - started), times_s


@contextmanager
def asking(call: Callable[[], object], every_s: float) -> Iterator[deque[float]]:
    """Make a call again and again while the block lasts, and note how long each takes."""
    times_s, ended = deque(), threading.Event()

    def ask() -> None:
        while not ended.wait(every_s):
            times_s.append(seconds_of(call))

    with ThreadPoolExecutor(1) as asker:
        asked = asker.submit(ask)
        try:
            yield times_s
        finally:
            ended.set()
        asked.result()


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def p99_ms(times_s: Iterable[float]) -> float:
    return 1000 * float(np.quantile(list(times_s), 0.99))


def warm(folder: Path) -> None:
    """Bring the catalog, the index and the local features into the system's cache, as in a busy service."""
    buffer = bytearray(1 << 20)
    for path in (
        folder / "catalog.sqlite",
        *(folder / "index").rglob("*"),
        *folder.glob("blobs/**/*features*"),
    ):
        if path.is_file():
            with path.open("rb", buffering=0) as file:
                while file.readinto(buffer):
                    pass
