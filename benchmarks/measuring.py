"""What a part of the benchmark is given and returns, and how it measures a command from outside.

A part is a function `rows(bench: Bench) -> Iterator[Row]`, listed in `benchmarks/__main__.py`.
"""

import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import av
import psutil

RESIGHT = [sys.executable, "-m", "resight"]
_SAMPLE_EVERY_S = 0.5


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
    measured: str


@dataclass(frozen=True)
class Measure:
    wall_s: float
    peak_bytes: int
    """Resident memory, summed over the command and all that it started."""
    output: str


def measure(command: Sequence[str | Path]) -> Measure:
    samples, ended, started = [0], threading.Event(), time.perf_counter()

    def watch(parent: psutil.Process) -> None:
        while not ended.wait(_SAMPLE_EVERY_S):
            with suppress(psutil.Error):
                samples.append(
                    sum(one.memory_info().rss for one in [parent, *parent.children(recursive=True)])
                )

    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        threading.Thread(target=watch, args=[process], daemon=True).start()
        output, _ = process.communicate()
    ended.set()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Measure(time.perf_counter() - started, max(samples), output)


def loop(source: Path, target: Path, at_least_s: float = 0.001) -> float:
    """Copy a video's packets end to end until it is long enough, and return its length in seconds."""
    with av.open(str(source)) as container, av.open(str(target), "w") as output:
        output.metadata["title"] = target.name  # so that no two targets have the same bytes
        own = container.streams.video[0]
        stream, ticks = output.add_stream_from_template(own), 0
        while ticks * own.time_base < at_least_s:
            start = ticks
            container.seek(0)
            for packet in container.demux(own):
                if packet.dts is not None:
                    ticks += packet.duration
                    packet.pts, packet.dts, packet.stream = packet.pts + start, packet.dts + start, stream
                    output.mux(packet)
        return float(ticks * own.time_base)
