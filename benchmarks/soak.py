"""Runs the Kafka service on a steady mix of events, and compares what it holds late with what it held early.

Deletions keep the library at one size, so whatever grows is a leak.
"""

import random
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2

from benchmarks import inputs
from benchmarks.measuring import Bench, Row, bytes_on_disk, family, gigabytes, usage
from benchmarks.speed import warm_up
from resight.v1.moderation_pb2 import Verdict
from tests import clips
from tests.servers.kafka import Kafka
from tests.servers.s3 import S3
from tests.service import Service

MINUTES = 30
PAUSE_S = 2.5
"""Between two events. The worker then takes about a third of a core."""
CLIP_S = 3
LIBRARY = 30
BANKED_SEEDS = range(10**6, 10**6 + 5)
MIX = {
    "new": 10,
    "copy": 3,
    "banked": 1,
    "exact duplicate": 1,
    "replacement": 2,
    "private": 1,
    "cut short": 1,
    "no video": 1,
    "missing": 1,
    "malformed": 1,
}
WINDOWS = 6
"""The run is cut into so many. The first fills the library and the caches, so the second meets the last."""

FIGURES = {
    "resident_bytes": ("Memory", gigabytes),
    "open_files": ("Open files", "{:.0f}".format),
    "threads": ("Threads", "{:.0f}".format),
    "processes": ("Processes", "{:.0f}".format),
    "temporary_files": ("Temporary files", "{:.0f}".format),
    "blob_bytes": ("Blobs", lambda count: f"{count / 1e6:.0f} MB"),
}


class Platform:
    """Sends seeded events. Its files are of many shapes, and half of them come from a bucket."""

    def __init__(self, bench: Bench, service: Service, s3: S3, bucket: str) -> None:
        self.sent = Counter[str]()
        self._bench, self._service, self._s3, self._bucket = bench, service, s3, bucket
        self._chance = random.Random(0)
        self._footage: dict[str, Path] = {}
        """Each stored video's file, whose name is the seed of its footage; the oldest first."""

    def fill_bank(self) -> None:
        """With some videos, and a picture."""
        folder = self._service.folder / "bank"
        folder.mkdir()
        for seed in BANKED_SEEDS:
            inputs.write_distinct(self._bench, folder / f"{seed}.mp4", seed, CLIP_S)
        cv2.imwrite(str(folder / "picture.png"), clips.photo("astronaut", (320, 320)))
        self._service.run("bank", "create", "soak")
        self._service.run("bank", "add", "soak", folder, "--confirmed")

    def act(self) -> None:
        chance, number = self._chance, self.sent.total()
        [kind] = chance.choices(list(MIX), list(MIX.values())) if self._footage else ["new"]
        earlier = chance.choice(list(self._footage) or [""])
        self.sent[kind] += 1
        if kind == "malformed":
            self._service.send(chance.randbytes(40))
        elif kind == "private":
            self._service.send({"video_id": earlier, "visibility": "private"})
        else:
            video_id = earlier if kind == "replacement" else f"video-{number}"
            path = self._write(kind, number, self._footage.get(earlier))
            self._footage[video_id] = path
            self._service.send({"video_id": video_id, "uri": self._uri(path)})
        if len(self._footage) > LIBRARY:
            del self._footage[oldest := next(iter(self._footage))]
            self._service.send({"video_id": oldest, "delete": True})
            self.sent["deletion"] += 1

    def _write(self, kind: str, number: int, earlier: Path | None) -> Path:
        if kind == "exact duplicate" and earlier:
            return earlier
        seed = self._chance.choice(BANKED_SEEDS) if kind == "banked" else number
        if kind == "copy" and earlier:
            seed = int(earlier.stem.partition("-")[0])
        path = self._service.uploads / f"{seed}-{number}.mp4"
        if kind == "no video":
            path.write_bytes(self._chance.randbytes(100_000))
        elif kind != "missing":
            width, height = (2 * self._chance.randint(120, 320) for _ in range(2))
            inputs.write_distinct(self._bench, path, seed, CLIP_S, (width, height), mirrored=kind == "copy")
        if kind == "cut short":
            path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
        return path

    def _uri(self, path: Path) -> str:
        if self._chance.random() < 0.5:
            return path.as_uri()
        if path.exists():
            self._s3.store(self._bucket).put(path.name, path.read_bytes())
        return f"s3://{self._bucket}/{path.name}"


def rows(bench: Bench) -> Iterator[Row]:
    minutes = 2 if bench.trial else MINUTES
    warm_up(bench)
    with TemporaryDirectory() as scratch, Kafka() as kafka, S3() as s3:
        bucket, temporary = s3.new_bucket(), Path(scratch, "temporary")
        temporary.mkdir()
        roots = f"{Path(scratch, 'uploads').as_uri()},s3://{bucket}/"
        with Service(kafka, Path(scratch), light=False, base={}, upload_roots=roots) as service:
            worker = service.start(TMPDIR=str(temporary), **s3.environment).when_ready()
            platform = Platform(bench, service, s3, bucket)
            platform.fill_bank()
            samples = list(_soak(platform, service, temporary, minutes))
            service.drain()
            faults = worker.metric("resight_dead_letters_total", fault="internal")
            astray = len(_shown(service.recorded()) ^ service.published().keys())
            verdicts = map(Verdict.FromString, service.values("verdicts"))
            flagged = len({verdict.video_id for verdict in verdicts if verdict.evidence})

    size = len(samples) // WINDOWS
    early, late = samples[size : 2 * size], samples[-size:]
    for kind, count in platform.sent.most_common():
        yield Row(kind.capitalize(), "", {f"Events in {minutes} minutes": str(count)})
    yield Row("Videos that the bank flagged", "", str(flagged))
    yield Row("Internal faults", "0", f"{faults:.0f}")
    yield Row("Matches on which topic and catalog differ", "0", str(astray))
    for key, (name, shown) in FIGURES.items():
        first, last = (shown(median(sample[key] for sample in window)) for window in (early, late))
        most = shown(max(sample[key] for sample in samples))
        yield Row(name, "flat", {"Early": first, "Late": last, "At most": most})


def _shown(recorded: dict[tuple[str, str], str]) -> set[tuple[str, str]]:
    """A private or flagged video has matches that the other side does not name, and the topic has neither."""
    return {(video_id, match) for (video_id, match), other in recorded.items() if (other, match) in recorded}


def _soak(
    platform: Platform, service: Service, temporary: Path, minutes: float
) -> Iterator[dict[str, float]]:
    """A sample before each event."""
    [worker], started = service.workers, time.monotonic()
    for round_number in range(round(60 * minutes / PAUSE_S)):
        time.sleep(max(0, started + round_number * PAUSE_S - time.monotonic()))
        assert worker.poll() is None, worker.log.read_text()[-3000:]
        sample = asdict(usage(family(worker.pid))) | {
            "temporary_files": len(list(temporary.rglob("*"))),
            "blob_bytes": bytes_on_disk(service.settings.data / "blobs"),
        }
        if round_number % round(60 / PAUSE_S) == 0:
            print(
                f"{round_number * PAUSE_S:.0f} s:",
                *(usage([each]) for each in family(worker.pid)),
                file=sys.stderr,
            )
        yield sample
        platform.act()
