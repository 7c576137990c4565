"""Times whole runs of `resight ingest`, start-up included."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import inputs
from benchmarks.budget import floor_milliseconds
from benchmarks.measuring import RESIGHT, Bench, Row, gigabytes, ingest, measure
from resight.settings.cores import available_cores

GOALS = {"default": "16×", "fast": "24×", "thorough": ""}
REPEATS = 4
RUNS = 3
"""Of a brief command, whose median is taken."""


def against_the_stack(bench: Bench) -> Iterator[Row]:
    """The stack's models are loaded before its clock starts, so its rate does not depend on the amount."""
    clips, runs = inputs.clips(bench), 1 if bench.trial else RUNS
    stack_rate = float(measure([sys.executable, "-m", "benchmarks.assembled_stack", *clips]).output)
    yield Row("The assembled stack, against real time", "", f"{stack_rate:.2f}×")

    for preset, goal in GOALS.items():
        options = [] if preset == "default" else ["--preset", preset]
        warm_up(bench, *options)
        sizes = [(REPEATS, 1), (1, runs)] if goal and not bench.trial else [(1, 1)]
        for repeats, count in sizes:
            folder = inputs.repeated(bench, repeats, with_sound=True)
            seconds = inputs.duration_s(folder.iterdir())
            results = [ingest(folder, *options) for _ in range(count)]
            rate = seconds / median(result.wall_s for result in results)
            yield Row(
                f"{preset.capitalize()}, {seconds:.0f} s of video",
                goal,
                {
                    "Against the stack": f"{rate / stack_rate:.1f}×",
                    "Against real time": f"{rate:.1f}×",
                    "Memory": gigabytes(results[0].peak_bytes),
                },
            )

    with TemporaryDirectory() as data:
        measure([*RESIGHT, "ingest", inputs.two_seconds(bench), "--data", data])
        show_s, torch_s = (
            median(measure(command).wall_s for _ in range(runs))
            for command in ([*RESIGHT, "show", "--data", data], [sys.executable, "-c", "import torch"])
        )
    yield Row("Time of `resight show`, against importing torch", "", f"{show_s / torch_s:.2f}×")


def variety(bench: Bench) -> Iterator[Row]:
    warm_up(bench)
    for name, video in list(inputs.variety(bench)):
        yield _beside_the_floor(name, video, [video])


def thousand(bench: Bench) -> Iterator[Row]:
    warm_up(bench)
    count = 20 if bench.trial else 1000
    folder = inputs.short_clips(bench, count)
    yield _beside_the_floor(f"{count:,} clips of one second", folder, list(folder.iterdir()))


def hour(bench: Bench) -> Iterator[Row]:
    warm_up(bench)
    minutes = 0.5 if bench.trial else 60
    videos = [inputs.looped(bench, length) for length in (minutes / 10, minutes)]
    short_s, long_s = (inputs.duration_s([video]) for video in videos)
    short, long = map(ingest, videos)
    lengths = f"{long_s / 60:.0f} minutes, against {short_s / 60:.0f}"
    yield Row(
        f"Speed over {long_s / 60:.0f} minutes", "", _speeds(long_s / long.wall_s, [inputs.joined(bench)])
    )
    yield Row(f"Time for {lengths}", "at most 11×", f"{long.wall_s / short.wall_s:.1f}×")
    yield Row(f"Peak memory for {lengths}", "at most 1.2×", f"{long.peak_bytes / short.peak_bytes:.2f}×")
    yield Row(f"Peak memory for {long_s / 60:.0f} minutes", "2 GB", gigabytes(long.peak_bytes))
    yield Row(
        "Blobs, catalog and index for an hour", "300 MB", f"{long.stored_bytes / long_s * 3600 / 1e6:.0f} MB"
    )


def warm_up(bench: Bench, *options: str) -> None:
    """Compile the networks if need be, and read the programs from the disk."""
    ingest(inputs.two_seconds(bench), *options)


def _beside_the_floor(name: str, path: Path, videos: Sequence[Path]) -> Row:
    result, seconds = ingest(path), inputs.duration_s(videos)
    return Row(name, "", _speeds(seconds / result.wall_s, videos) | {"Memory": gigabytes(result.peak_bytes)})


def _speeds(rate: float, videos: Sequence[Path]) -> dict[str, str]:
    """The floor is the CPU time of decoding every frame, as if spread evenly over the cores."""
    floor = available_cores() * 1000 / floor_milliseconds(videos)
    return {"Against real time": f"{rate:.1f}×", "Decoding alone": f"{floor:.0f}×"}
