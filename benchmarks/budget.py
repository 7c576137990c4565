"""Accounts for the CPU time that a second of video takes, step by step.

    python -m benchmarks.budget [--preset NAME] VIDEO...

The real stages run one step at a time on one core, with the decoder in this process, so that the process's
clock can be charged to one step at each moment. Start-up is left out.
"""

import argparse
import pkgutil
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager
from functools import wraps
from inspect import isgeneratorfunction
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import psutil

from benchmarks import inputs
from benchmarks.measuring import Bench, Row, usage
from resight import Library, Settings
from resight.models import parallel
from resight.video.frames import Frames
from resight.video.scan import scan

STEPS = {
    "Decoding": ["video.frames:Frames.__iter__"],
    "Scaling": ["video.scan:take_samples"],
    "Frame hashes": ["video.frame_hashes:FrameHasher.record"],
    "Sound": ["video.scan:listen"],
    "Shots": ["video.shots:ShotFinder.label"],
    "Choosing keyframes": ["video.scan:choose_keyframes"],
    "Packing keyframes and the strip": [
        "video.keyframes:ByteBudget.jpeg",
        "video.strip:StripRecorder.record",
        "video.strip:StripRecorder.finish",
    ],
    "Detector": ["consumers.detecting:DetectorPass._detect"],
    "TIFN": ["vision.detection.tifn:Tifn.detect"],
    "CPSN": ["vision.tracking.cpsn:appearances", "vision.tracking.cpsn:similarity"],
    "The rest of tracking": ["consumers.tracklets:TrackletsStage.__call__"],
    "Embeddings": ["consumers.features:FeaturesStage.__call__"],
    "Local features": ["consumers.features:describe_chunks", "vision.reid.appearance:extract"],
    "Matches, copies and banks": ["consumers.matcher:MatcherStage.__call__"],
    "Storage": [
        "consumers.shots:ShotsStage.__call__",
        "storage.blobs:Blobs.put",
        "storage.blobs:Blobs.get_ranges",
        "videos.results:record_analysis",
        "consumers.matcher:index_chunks",
    ],
}
"""The functions of each step. Time goes to the innermost one that is running."""
INDEX, OTHER = "The index's process", "Everything else"
TIFN_ON = {"tifn": dict.fromkeys(("local_semantic", "local_location", "global_semantic"), True)}


class StepClock:
    def __init__(self) -> None:
        self.spent_s: Counter[str] = Counter()
        self._steps, self._since_s = [OTHER], time.process_time()

    def settle(self) -> None:
        now_s = time.process_time()
        self.spent_s[self._steps[-1]] += now_s - self._since_s
        self._since_s = now_s

    def charging(self, step: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def call(*arguments: Any, **options: Any) -> Any:
            with self._during(step):
                return function(*arguments, **options)

        @wraps(function)
        def generate(*arguments: Any, **options: Any) -> Iterator[Any]:
            items = function(*arguments, **options)
            return iter(self.charging(step, lambda: next(items, self)), self)

        return generate if isgeneratorfunction(function) else call

    @contextmanager
    def _during(self, step: str) -> Iterator[None]:
        self.settle()
        self._steps.append(step)
        try:
            yield
        finally:
            self.settle()
            self._steps.pop()


class _AtOnce(Executor):
    def submit(self, work: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        (future := Future[Any]()).set_result(work(*arguments, **options))
        return future


def milliseconds(videos: Sequence[Path], **overrides: Any) -> dict[str, float]:
    """Of one core, for a second of video, by step."""
    with TemporaryDirectory() as data, ExitStack() as stack:
        settings = Settings(inference={"cores": 1}, **overrides).embedded_in(Path(data))
        parallel._pool(1)  # which sets the process up as for real work
        stack.enter_context(patch("resight.models.parallel._pool", lambda _: _AtOnce()))
        stack.enter_context(
            patch(
                "resight.video.decoder.Decoder.scan",
                lambda _, path, *callbacks: scan(path, settings.video, 1, *callbacks),
            )
        )
        clock = StepClock()
        for step, names in STEPS.items():
            for name in names:
                owner, _, attribute = f"resight.{name}".replace(":", ".").rpartition(".")
                charged = clock.charging(step, getattr(pkgutil.resolve_name(owner), attribute))
                stack.enter_context(patch(f"{owner}.{attribute}", charged))

        library = stack.enter_context(Library(settings))
        library.delete(library.ingest(videos[:1])[0].video_id)  # loads the networks and starts the index
        clock.settle()
        clock.spent_s.clear()
        children_s = usage(psutil.Process().children()).cpu_s
        for video in videos:
            library.ingest([video])
        clock.settle()
        clock.spent_s[INDEX] = usage(psutil.Process().children()).cpu_s - children_s
        seconds = inputs.duration_s(videos)
        return {step: 1000 * clock.spent_s[step] / seconds for step in (*STEPS, INDEX, OTHER)}


def floor_milliseconds(videos: Sequence[Path]) -> float:
    """Decoding every frame as a player does, and nothing else."""
    started_s = time.process_time()
    for video in videos:
        for _ in Frames(video, Settings().video.limits):
            pass
    return 1000 * (time.process_time() - started_s) / inputs.duration_s(videos)


def account(videos: Sequence[Path], preset: str = "default") -> Iterator[Row]:
    spent = milliseconds(videos, preset=preset)
    total, floor = sum(spent.values()), floor_milliseconds(videos)
    tifn = milliseconds(videos, preset=preset, detection=TIFN_ON)["TIFN"]
    for step, own in spent.items():
        if step == "TIFN" and not own:
            yield Row("TIFN, which is off, if it is turned on", "", f"{tifn:.1f} ms")
        else:
            yield Row(step, "", {"CPU time": f"{own:.1f} ms", "Share": f"{own / total:.0%}"})
    yield Row("A second of video, on one core", "", f"**{total:.0f} ms**")
    yield Row("The floor: decoding every frame, alone", "", f"{floor:.0f} ms")
    yield Row("The whole, against that floor", "", f"{total / floor:.1f}×")


def rows(bench: Bench) -> Iterator[Row]:
    return account(inputs.clips(bench))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("--preset", default="default")
    for row in account(**vars(parser.parse_args())):
        print(f"{row.name:40}", *row.cells.values())
