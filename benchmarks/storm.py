"""Checks that a storm of kills and outages loses nothing, against a quiet run of the same uploads.

In a long storm, text files stand in for videos, so that eight workers can start again and again. A short one
has the real networks and every kind of entry.
"""

import random
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import Bench, Row
from resight import Library
from resight.v1.moderation_pb2 import ACTION_ALLOW
from resight.v1.video_pb2 import STATUS_DONE, STATUS_FAILED
from tests.banked_storm import ALLOWED, BANKED, CASES, UPLOADS, Script, ever_allowed, published, put_uploads
from tests.servers.kafka import Kafka
from tests.servers.postgres import Postgres
from tests.servers.s3 import S3
from tests.servers.server import PATIENCE_S
from tests.service import QUICK, Service
from tests.storm import findings, play, weather

SEED = 1
BROKEN_EVERY = 25
UNBOUNDED = {"candidates": 2000, "matches_per_video": 20_000}
"""At the usual bounds, which of many alike videos are linked depends on their order of arrival."""
BUSY = QUICK | {"consumer": QUICK["consumer"] | {"session_timeout_s": 15}, "inference": {"cores": 1}}
"""Eight workers that run networks share a few cores, and so may be late with a heartbeat."""


def rows(bench: Bench) -> Iterator[Row]:
    yield from _of_text_files(12 if bench.trial else 200)
    yield from _of_banked_videos()


def _of_banked_videos() -> Iterator[Row]:
    with TemporaryDirectory() as scratch, Kafka() as kafka, Postgres() as postgres, S3() as s3:
        bucket = s3.new_bucket()
        put_uploads(s3.store(bucket), Path(scratch))
        shared = {"light": False, "upload_roots": f"s3://{bucket}", "stores": s3.settings, "base": BUSY}

        with Service(kafka, Path(scratch, "quiet"), **shared) as quiet, Library(quiet.settings) as library:
            script = Script(quiet, library)
            quiet.start()
            play(quiet, script.steps(with_damage=False))
            quiet.drain(4 * PATIENCE_S)
            expected, expected_videos, expected_pairs = (
                script.verdicts(),
                findings(quiet.catalog),
                quiet.recorded(),
            )

        servers = {"catalog": postgres.new_database(), "blobs": f"s3://{s3.new_bucket()}"}
        with (
            Service(kafka, Path(scratch, "stormy"), **servers, **shared) as stormy,
            Library(stormy.settings) as library,
        ):
            script = Script(stormy, library)
            steps = list(script.steps(with_damage=True))
            faults = weather(stormy, kafka, postgres, steps, SEED, kills=5, pause_s=8)
            verdicts, videos, pairs = script.verdicts(), findings(stormy.catalog), stormy.recorded()
            history = published(stormy)

    def count(figure: str, names: Iterable[object]) -> Row:
        listed = sorted(map(str, names))
        return _real(figure, "0", f"{len(listed)} ({', '.join(listed)})" if listed else "0")

    kinds = [name for name in CASES if name in dict(verdicts[name][1])]
    delayed = [name for name in UPLOADS if any("damaged" in each.error for each in history[name])]
    yield _real("Workers killed", "", str(faults["kill"]))
    yield _real("Kinds of entry that matched their upload", str(len(CASES)), str(len(kinds)))
    yield _real("Uploads judged while an entry was damaged", "", str(len(delayed)))
    yield count("Banked uploads ever published as `allow`", BANKED & ever_allowed(history))
    allowed = {name for name in UPLOADS if verdicts[name][0] == ACTION_ALLOW}
    yield count("Uploads wrongly allowed or flagged at the end", allowed ^ ALLOWED)
    yield count("Verdicts that differ from the quiet run", (n for n in UPLOADS if verdicts[n] != expected[n]))
    differing = (name for name in UPLOADS if videos[name][0] != expected_videos[name][0])
    yield count("Videos whose shots or objects differ from the quiet run", differing)
    yield count("Matches and copies that only one run has", pairs.keys() ^ expected_pairs.keys())
    ours, theirs = (
        dict(each for _, own in run.values() for each in own) for run in (videos, expected_videos)
    )
    shifts = [abs(ours[each] - theirs[each]) for each in ours.keys() & theirs.keys()]
    yield _real("Largest difference in a match's score", "", f"{max(shifts, default=0):.3f}")
    stale = (name for name in UPLOADS if history[name][-1].action != verdicts[name][0])
    yield count("Verdicts that differ from their last event", stale)


def _real(figure: str, goal: str, measured: str) -> Row:
    return Row(figure, goal, {"With the networks": measured})


def _of_text_files(count: int) -> Iterator[Row]:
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
            found, recorded, on_topic = findings(stormy.catalog), stormy.recorded(), stormy.published()

    ended = sum(video.status in (STATUS_DONE, STATUS_FAILED) for video, _ in found.values())
    differing = sum(found.get(each) != expected[each] for each in expected)
    yield Row("Workers killed", "", str(kills))
    yield Row("Broker restarts", "", str(restarts))
    yield Row("PostgreSQL outages", "", "1")
    yield Row("Uploads that did not end", "0", f"{count - ended} of {count}")
    yield Row("Videos that differ from the quiet run", "0", str(differing))
    yield Row("Matches missing from the topic", "0", str(len(recorded.keys() - on_topic.keys())))
    yield Row("Matches on the topic alone", "0", str(len(on_topic.keys() - recorded.keys())))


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
