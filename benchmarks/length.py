"""Compares the time and peak memory of ingesting one video looped to 30 minutes and to a tenth of that.

python -m benchmarks.length VIDEO [MINUTES]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import RESIGHT, Measure, loop, measure


def ingest_looped(source: Path, minutes: float) -> Measure:
    with TemporaryDirectory() as folder:
        video, data = Path(folder, "long.mp4"), Path(folder, "data")
        seconds = loop(source, video, 60 * minutes)
        result = measure([*RESIGHT, "ingest", video, "--data", data])
        stored = sum(file.lstat().st_blocks * 512 for file in data.rglob("*"))
    print(
        f"{seconds / 60:.1f} minutes: {seconds / result.wall_s:.1f} × real time,",
        f"{result.peak_bytes / 1e9:.2f} GB at most, {stored / seconds * 3600 / 1e6:.0f} MB stored an hour",
    )
    return result


def main(source: Path, minutes: float) -> None:
    short, long = (ingest_looped(source, length) for length in (minutes / 10, minutes))
    print(f"time: {long.wall_s / short.wall_s:.1f} ×; memory: {long.peak_bytes / short.peak_bytes:.2f} ×")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else 30)
