"""Runs a command, and measures it from outside."""

import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

RESIGHT = [sys.executable, "-m", "resight"]
_SAMPLE_EVERY_S = 0.5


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
