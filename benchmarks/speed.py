"""Times a whole `resight ingest`, start-up included, against the assembled stack on the same videos.

python -m benchmarks.speed VIDEO...
"""

import json
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measuring import RESIGHT, measure

RUNS = 3


def main(videos: list[str]) -> None:
    with TemporaryDirectory() as folder:
        data = [Path(folder, str(run)) for run in range(RUNS + 1)]
        measure([*RESIGHT, "ingest", videos[0], "--data", data.pop()])  # compiles the networks if need be
        ingests = [measure([*RESIGHT, "ingest", *videos, "--data", each]) for each in data]
        shown = measure([*RESIGHT, "show", "--json", "--data", data[0]]).output.splitlines()
        show_s = median(measure([*RESIGHT, "show", videos[0], "--data", each]).wall_s for each in data)
    seconds = sum(json.loads(line)["duration_s"] for line in shown)
    ours = seconds / median(ingest.wall_s for ingest in ingests)
    theirs = float(measure([sys.executable, "-m", "benchmarks.assembled_stack", *videos]).output)
    torch_s = median(measure([sys.executable, "-c", "import torch"]).wall_s for _ in range(RUNS))

    print(f"{seconds:.0f} s of video: {ours:.2f} × real time, against the stack's {theirs:.2f}")
    print(f"throughput: {ours / theirs:.1f} × the assembled stack")
    print(f"peak memory: {max(ingest.peak_bytes for ingest in ingests) / 1e9:.2f} GB")
    print(f"show: {show_s / torch_s:.2f} of the time of importing torch")


if __name__ == "__main__":
    main(sys.argv[1:])
