"""What a part of the benchmark is given and returns, and how it measures a command from outside.

A part is a function `rows(bench: Bench) -> Iterator[Row]`, listed in `benchmarks/__main__.py`.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

RESIGHT = [sys.executable, "-m", "resight"]
SAMPLE_EVERY_S = 0.5


@dataclass(frozen=True)
class Bench:
    sets: Path
    """The folder of the labelled sets."""
    cache: Path
    """Keeps what is slow to make, from run to run."""
    trial: bool = False
    """Use the smallest sizes that exercise the code. Such figures are not published."""


@dataclass(frozen=True)
class Row:
    name: str
    goal: str
    """Such as "at most 2×", or empty for a figure that has none."""
    measured: str | Mapping[str, str]
    """One figure, or several under their columns' headings. The goal is that of the first."""

    @property
    def cells(self) -> Mapping[str, str]:
        return {"Measured": self.measured} if isinstance(self.measured, str) else self.measured


@dataclass(frozen=True)
class Measure:
    wall_s: float
    peak_bytes: int
    """Resident memory, summed over the command and all that it started."""
    output: str


@dataclass(frozen=True)
class Ingest:
    wall_s: float
    peak_bytes: int
    stored_bytes: int


@dataclass
class Usage:
    cpu_s: float = 0
    resident_bytes: int = 0
    open_files: int = 0
    threads: int = 0
    processes: int = 0


def family(pid: int) -> list[psutil.Process]:
    """A process and all that it started, or none once it has ended."""
    with suppress(psutil.Error):
        return [parent := psutil.Process(pid), *parent.children(recursive=True)]
    return []


def usage(processes: Sequence[psutil.Process]) -> Usage:
    total = Usage()
    for process in processes:
        with suppress(psutil.Error), process.oneshot():
            total.cpu_s += sum(process.cpu_times()[:4])
            total.resident_bytes += process.memory_info().rss
            total.open_files += process.num_fds()
            total.threads += process.num_threads()
            total.processes += 1
    return total


@contextmanager
def watching_memory(pid: int) -> Iterator[list[int]]:
    """Gathers samples of a family's resident bytes while the block runs."""
    samples, ended = [0], threading.Event()

    def watch() -> None:
        while not ended.wait(SAMPLE_EVERY_S):
            samples.append(usage(family(pid)).resident_bytes)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield samples
    finally:
        ended.set()


def measure(command: Sequence[str | Path]) -> Measure:
    started = time.perf_counter()
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process,
        watching_memory(process.pid) as samples,
    ):
        output, _ = process.communicate()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Measure(time.perf_counter() - started, max(samples), output)


def ingest(*arguments: str | Path) -> Ingest:
    """A whole `resight ingest` into an empty data folder, start-up included."""
    with TemporaryDirectory() as data:
        result = measure([*RESIGHT, "ingest", *arguments, "--data", data])
        return Ingest(result.wall_s, result.peak_bytes, bytes_on_disk(Path(data)))


def bytes_on_disk(folder: Path) -> int:
    """Files may come and go meanwhile."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).lstat().st_blocks * 512
    return total


def gigabytes(count: float) -> str:
    return f"{count / 1e9:.2f} GB"
