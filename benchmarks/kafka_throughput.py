"""Compares one `resight consume all` with `resight ingest`, and times an idle service over one upload.

python -m benchmarks.kafka_throughput [FOLDER] [--clips 24] [--rounds 3]

Both sides start a process, load the networks and end with every match recorded; Kafka's also with every match
published. The broker shares the cores. With no folder, 10-second 720p clips are made.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from statistics import median

from resight.operations.discovery import discover
from resight.storage.catalog import outbox
from resight.v1.video_pb2 import STATUS_PENDING
from tests import clips
from tests.servers.kafka import Kafka
from tests.service import Service

PHOTOS = ("astronaut", "chelsea", "coffee", "rocket")
CLIP_S = 10
LOOK_INTERVAL_S = 0.1


def write_clip(path: Path, number: int) -> Path:
    shots = (
        clips.pan(PHOTOS[(number + shot) % 4], CLIP_S / 2, (1280, 720), zoom=1.1 + number / 50)
        for shot in (0, 1)
    )
    return clips.write_video(path, (picture for shot in shots for picture in shot))


def send_and_wait(service: Service, videos: dict[str, Path]) -> None:
    service.send(*({"video_id": video_id, "uri": path.as_uri()} for video_id, path in videos.items()))
    for video_id in videos:
        while not (record := service.record(video_id)) or record.status == STATUS_PENDING:
            assert service.workers[-1].poll() is None, service.workers[-1].log.read_text()
            time.sleep(LOOK_INTERVAL_S)
    while outbox.size(service.catalog):
        time.sleep(LOOK_INTERVAL_S)


def one_round(service: Service, paths: list[Path], clip: Path) -> tuple[float, float, float]:
    """Seconds for the ingest, for the same files through Kafka, and for the clip once all is idle."""
    started = time.monotonic()
    service.run("ingest", *paths, "--data", "ingested", RESIGHT_KAFKA="")
    ingested = time.monotonic()
    service.start("all")
    send_and_wait(service, {str(path): path for path in paths})
    consumed = time.monotonic()
    time.sleep(3)
    idle = time.monotonic()
    send_and_wait(service, {"idle": clip})
    return ingested - started, consumed - ingested, time.monotonic() - idle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--clips", type=int, default=24, help="how many to make, or to take from the folder")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name, Kafka() as kafka:
        scratch = Path(name)
        if options.folder:
            paths = [path.resolve() for path in discover([options.folder]).paths[: options.clips]]
        else:
            paths = [write_clip(scratch / f"{number}.mp4", number) for number in range(options.clips)]
        clip = write_clip(scratch / "idle.mp4", options.clips)
        roots = ",".join({path.parent.as_uri() for path in (*paths, clip)})

        rounds = []
        # The first round, of one video, is not counted: it compiles the networks and warms the broker.
        for number, some in enumerate([paths[:1], *[paths] * options.rounds]):
            with Service(
                kafka, scratch / f"round-{number}", light=False, base={}, upload_roots=roots
            ) as service:
                ingest_s, kafka_s, idle_s = one_round(service, some, clip)
            if number:
                rounds.append((ingest_s / kafka_s, idle_s))
                print(
                    f"ingest {ingest_s:.1f} s, Kafka {kafka_s:.1f} s, idle upload {idle_s:.1f} s", flush=True
                )

    ratio, idle_s = map(median, zip(*rounds, strict=True))
    print(f"{len(paths)} videos on {os.cpu_count()} cores, median of {options.rounds} rounds")
    print(f"throughput through Kafka: {ratio:.2f} of ingest's")
    print(f"upload to published matches when idle: {idle_s:.1f} s for a {CLIP_S}-second clip")


if __name__ == "__main__":
    main()
