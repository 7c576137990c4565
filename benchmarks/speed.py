"""Times a whole `resight ingest`, start-up included, against the assembled stack on the same videos.

    python -m benchmarks.speed VIDEO...

resight takes the videos once, then four times over with distinct bytes. The stack's models are loaded
before its clock starts, so its rate does not depend on the amount.
"""

import sys
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measuring import RESIGHT, loop, measure

RUNS_BY_REPEATS = {1: 3, 4: 1}


def time_ingest(videos: list[str], repeats: int, runs: int, stack_rate: float) -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "videos")
        folder.mkdir()
        sources = enumerate(product(range(repeats), videos))
        seconds = sum(loop(Path(video), folder / f"{number:03}.mp4") for number, (_, video) in sources)
        ingests = [measure([*RESIGHT, "ingest", folder, "--data", f"{scratch}/{run}"]) for run in range(runs)]
    rate = seconds / median(ingest.wall_s for ingest in ingests)
    print(
        f"{seconds:.0f} s of video: {rate:.2f} × real time, {rate / stack_rate:.1f} × the stack,",
        f"{max(ingest.peak_bytes for ingest in ingests) / 1e9:.2f} GB at most",
    )


def main(videos: list[str]) -> None:
    with TemporaryDirectory() as data:
        measure([*RESIGHT, "ingest", videos[0], "--data", data])  # compiles the networks if need be
        show_s = median(measure([*RESIGHT, "show", videos[0], "--data", data]).wall_s for _ in range(3))
    torch_s = median(measure([sys.executable, "-c", "import torch"]).wall_s for _ in range(3))
    print(f"show: {show_s / torch_s:.2f} of the time of importing torch")

    stack_rate = float(measure([sys.executable, "-m", "benchmarks.assembled_stack", *videos]).output)
    print(f"the assembled stack: {stack_rate:.2f} × real time")
    for repeats, runs in RUNS_BY_REPEATS.items():
        time_ingest(videos, repeats, runs, stack_rate)


if __name__ == "__main__":
    main(sys.argv[1:])
