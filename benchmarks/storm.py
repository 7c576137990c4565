"""Checks that a storm of kills and outages loses nothing, against a quiet run of the same uploads.

Text files stand in for videos, as in tests/light_worker.py, so that eight workers can start again and again.
"""

import random
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import Bench, Row
from resight.v1.video_pb2 import STATUS_DONE, STATUS_FAILED
from tests.servers.kafka import Kafka
from tests.servers.postgres import Postgres
from tests.servers.server import PATIENCE_S
from tests.service import Service
from tests.storm import findings, weather

SEED = 1
BROKEN_EVERY = 25
UNBOUNDED = {"candidates": 2000, "matches_per_video": 20_000}
"""At the usual bounds, which of many alike videos are linked depends on their order of arrival."""


def rows(bench: Bench) -> Iterator[Row]:
    count = 12 if bench.trial else 200
    with TemporaryDirectory() as scratch, Kafka() as kafka, Postgres() as postgres:
        uploads = Path(scratch, "uploads")
        events = list(_write_uploads(uploads, count))
        shared = {"upload_roots": uploads.as_uri(), "matching": UNBOUNDED, "topics": {"partitions": 4}}

        with Service(kafka, Path(scratch, "quiet"), **shared) as quiet:
            quiet.start()
            quiet.send(*events)
            quiet.drain(PATIENCE_S + 10 * count)
            expected = findings(quiet.catalog)

        with Service(kafka, Path(scratch, "stormy"), catalog=postgres.new_database(), **shared) as stormy:
            kills, restarts = count // 6, max(1, count // 70)
            weather(stormy, kafka, postgres, events, SEED, kills, restarts, pause_s=5, TRACKING_S="0.5")
            found, recorded, published = findings(stormy.catalog), stormy.recorded(), stormy.published()

    ended = sum(video.status in (STATUS_DONE, STATUS_FAILED) for video, _ in found.values())
    differing = sum(found.get(each) != expected[each] for each in expected)
    yield Row("Workers killed", "", str(kills))
    yield Row("Broker restarts", "", str(restarts))
    yield Row("PostgreSQL outages", "", "1")
    yield Row("Uploads that did not end", "0", f"{count - ended} of {count}")
    yield Row("Videos that differ from the quiet run", "0", str(differing))
    yield Row("Matches missing from the topic", "0", str(len(recorded.keys() - published.keys())))
    yield Row("Matches on the topic alone", "0", str(len(published.keys() - recorded.keys())))


def _write_uploads(folder: Path, count: int) -> Iterator[dict[str, str]]:
    folder.mkdir()
    chance = random.Random(SEED)
    for number in range(count):
        path = folder / f"{number:04}.mp4"
        if number % BROKEN_EVERY == BROKEN_EVERY - 1:
            path.write_text("broken")
        else:
            path.write_text(" ".join(f"thing{each}" for each in chance.sample(range(count), 3)))
        yield {"video_id": path.stem, "uri": path.as_uri()}
