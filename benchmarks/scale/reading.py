"""Read-only commands and console pages, in a large library against a small one."""

import subprocess
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from statistics import median

from benchmarks.measuring import RESIGHT, Bench, Row
from benchmarks.scale.filling import video_id
from benchmarks.scale.objects import library_of
from benchmarks.scale.serving import PATIENT_S, free_port, seconds_of, serving, warm

COMMANDS = ("show {id}", "matches {id}", "matches {id} --top 10", "verdicts {id}", "bank list", "doctor")
PAGES = ("", "videos", "videos?status=failed", "video?id={id}", "review", "banks", "pipeline", "audit")
COMMAND_TURNS, PAGE_TURNS = 3, 30


def rows(bench: Bench) -> Iterator[Row]:
    sizes = 100, 1000 if bench.trial else 100_000
    folders = [library_of(bench, videos)[0].data for videos in sizes]
    against = f"at {sizes[1]:,} videos, against {sizes[0]}"
    warm(folders[1])

    def run(side: int, command: str) -> None:
        subprocess.run([*RESIGHT, *command.split(), "--data", folders[side]], check=True, capture_output=True)

    yield _worst(f"Read-only commands {against}", COMMANDS, run, COMMAND_TURNS)

    ports = free_port(), free_port()

    def fetch(side: int, page: str) -> None:
        with urllib.request.urlopen(f"http://127.0.0.1:{ports[side]}/{page}", timeout=PATIENT_S) as reply:
            reply.read()

    with ExitStack() as servers:
        for folder, port in zip(folders, ports, strict=True):
            servers.enter_context(serving(folder, f"console.port={port}"))
        yield _worst(f"Console pages {against}", PAGES, fetch, PAGE_TURNS)


def _worst(name: str, requests: tuple[str, ...], ask: Callable[[int, str], None], rounds: int) -> Row:
    """Each request goes to the small library and the large one in turns, for another video each time."""
    times = {}
    for request in requests:
        filled = (request.format(id=video_id(number)) for number in range(rounds))
        pairs = [[seconds_of(partial(ask, side, each)) for side in (0, 1)] for each in filled]
        times[request] = [median(side) for side in zip(*pairs, strict=True)]
    worst = max(times, key=lambda request: times[request][1] / times[request][0])
    small_s, large_s = times[worst]
    shown = worst.format(id="ID") or "/"
    return Row(
        f"{name}: the worst of {len(requests)}, `{shown}`",
        "at most 2×",
        {
            "Ratio": f"{large_s / small_s:.2f}×",
            "Large library": f"{1000 * large_s:.0f} ms",
            "Small library": f"{1000 * small_s:.0f} ms",
        },
    )
