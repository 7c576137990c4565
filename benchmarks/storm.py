"""Checks that a storm of kills and outages loses nothing, against a quiet run of the same uploads.

python -m benchmarks.storm [--uploads 200] [--seed 1] [--light]
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from resight.v1.video_pb2 import STATUS_DONE, STATUS_FAILED, Status
from tests import clips
from tests.servers.kafka import Kafka
from tests.servers.postgres import Postgres
from tests.servers.server import PATIENCE_S
from tests.service import Service
from tests.storm import findings, weather

PHOTOS = ("astronaut", "chelsea", "coffee", "rocket")
BROKEN_EVERY = 25
UNBOUNDED = {"candidates": 2000, "matches_per_video": 20_000}
"""At the usual bounds, which of many alike videos are linked depends on their order of arrival."""


def write_uploads(folder: Path, count: int, seed: int, light: bool) -> list[dict[str, str]]:
    chance, events = random.Random(seed), []
    for number in range(count):
        path = folder / f"{number:04}.mp4"
        if number % BROKEN_EVERY == BROKEN_EVERY - 1:
            path.write_text("broken")
        elif light:
            path.write_text(" ".join(f"thing{each}" for each in chance.sample(range(count), 3)))
        else:
            clips.write_video(path, clips.pan(chance.choice(PHOTOS), 2, zoom=chance.uniform(1, 3)))
        events.append({"video_id": path.stem, "uri": path.as_uri()})
    return events


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--uploads", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--light", action="store_true", help="text files for videos, and no networks")
    options = parser.parse_args()
    count, light = options.uploads, options.light

    with tempfile.TemporaryDirectory() as scratch, Kafka() as kafka, Postgres() as postgres:
        uploads = Path(scratch, "uploads")
        uploads.mkdir()
        events = write_uploads(uploads, count, options.seed, light)
        shared = {
            "light": light,
            "upload_roots": uploads.as_uri(),
            "matching": UNBOUNDED,
            "topics": {"partitions": 4},
        }

        with Service(kafka, Path(scratch, "quiet"), **shared) as quiet:
            quiet.start()
            quiet.send(*events)
            quiet.drain(PATIENCE_S + 10 * count)
            expected = findings(quiet.catalog)

        with Service(kafka, Path(scratch, "stormy"), catalog=postgres.new_database(), **shared) as stormy:
            started = time.monotonic()
            kills, restarts = max(4, count // 6), max(1, count // 70)
            faults = weather(
                stormy, kafka, postgres, events, options.seed, kills, restarts, pause_s=5, TRACKING_S="0.5"
            )
            took_s = time.monotonic() - started
            found, recorded, published = findings(stormy.catalog), stormy.recorded(), stormy.published()
            repeats = len(stormy.match_events()) - len(published)

    statuses = Counter(video.status for video, _ in found.values())
    losses = {
        "uploads that did not end": count - statuses[STATUS_DONE] - statuses[STATUS_FAILED],
        "videos that differ from the quiet run": sum(found.get(each) != expected[each] for each in expected),
        "matches missing from the topic": len(recorded.keys() - published.keys()),
        "matches on the topic alone": len(published.keys() - recorded.keys()),
    }
    print(f"{count} uploads in {took_s:.0f} s, through {dict(faults)}")
    print({Status.Name(status): number for status, number in statuses.items()})
    print(f"{len(recorded) // 2} matches; {repeats} events were published again")
    for loss, number in losses.items():
        print(f"{loss}: {number}")
    return int(any(losses.values()))


if __name__ == "__main__":
    sys.exit(main())
