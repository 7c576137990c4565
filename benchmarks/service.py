"""The Kafka service, on a real broker: its speed against `resight ingest`, and what each stage needs."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import text

from benchmarks import inputs
from benchmarks.measuring import Bench, Row, bytes_on_disk, family, gigabytes, ingest, usage, watching_memory
from benchmarks.speed import REPEATS, warm_up
from resight.search.stored_chunks import read_chunks
from resight.storage.catalog import analyses, outbox
from resight.storage.catalog.chunks import chunks_of
from resight.storage.stores import Stores
from resight.v1.video_pb2 import STATUS_DONE, STATUS_PENDING
from resight.vision.local_features.chunks import chunk_vector
from tests.servers.kafka import Kafka
from tests.servers.postgres import Postgres
from tests.service import STAGES, Service

LOOK_INTERVAL_S = 0.1


def against_ingest(bench: Bench) -> Iterator[Row]:
    """Both sides start a process and end with every match recorded; Kafka's also with each published."""
    folder, clip = inputs.repeated(bench, 1 if bench.trial else REPEATS), inputs.clips(bench)[-1]
    warm_up(bench)
    direct = ingest(folder)
    roots = f"{bench.cache.as_uri()},{bench.sets.as_uri()}"
    with TemporaryDirectory() as scratch, Kafka() as kafka:
        # A broker in service has loaded its classes and made its topic of offsets.
        with Service(kafka, Path(scratch, "warm-up")) as service:
            service.start()
            service.upload("warm-up", "words")
            service.drain()
        with Service(kafka, Path(scratch, "timed"), light=False, base={}, upload_roots=roots) as service:
            started = time.monotonic()
            with watching_memory(service.start().pid) as samples:
                process(service, sorted(folder.iterdir()))
            kafka_s = time.monotonic() - started
            time.sleep(3)
            started = time.monotonic()
            process(service, [clip])
            idle_s = time.monotonic() - started
    yield Row("Speed through Kafka, against `resight ingest`", "0.9", f"{direct.wall_s / kafka_s:.2f}")
    yield Row("Peak memory of a worker with all four stages", "2 GB", gigabytes(max(samples)))
    yield Row(
        f"From a {inputs.duration_s([clip]):.0f}-second upload to its published matches, when idle",
        "",
        f"{idle_s:.1f} s",
    )


def sizing(bench: Bench) -> Iterator[Row]:
    """Each stage runs in a worker of its own, with two cores and PostgreSQL."""
    clips = inputs.clips(bench)
    warm_up(bench)
    with TemporaryDirectory() as scratch, Kafka() as kafka, Postgres() as postgres:
        settings = {"catalog": postgres.new_database(), "upload_roots": clips[0].parent.as_uri()}
        with Service(
            kafka, Path(scratch), light=False, base={"inference": {"cores": 2}}, **settings
        ) as service:
            yield from _work(service, clips)
            yield from _kept(service, clips)


def process(service: Service, videos: Sequence[Path]) -> None:
    service.send(*({"video_id": str(video), "uri": video.as_uri()} for video in videos))
    for video in videos:
        while not (record := service.record(str(video))) or record.status == STATUS_PENDING:
            for worker in service.workers:
                assert worker.poll() is None, worker.log.read_text()
            time.sleep(LOOK_INTERVAL_S)
        assert record.status == STATUS_DONE, record
    while outbox.size(service.catalog):
        time.sleep(LOOK_INTERVAL_S)


def _work(service: Service, clips: Sequence[Path]) -> Iterator[Row]:
    pids = {stage: service.start(stage).when_ready().pid for stage in STAGES}
    before = {stage: usage(family(pid)) for stage, pid in pids.items()}
    with ExitStack() as stack:
        memory = {stage: stack.enter_context(watching_memory(pid)) for stage, pid in pids.items()}
        process(service, clips)
    for stage, pid in pids.items():
        cost_s = (usage(family(pid)).cpu_s - before[stage].cpu_s) / inputs.duration_s(clips)
        yield Row(
            f"`{stage}`",
            "",
            {
                "CPU for a second of video": f"{1000 * cost_s:.0f} ms",
                "Peak memory": gigabytes(max(memory[stage])),
            },
        )


def _kept(service: Service, clips: Sequence[Path]) -> Iterator[Row]:
    video_ids, video_s = list(map(str, clips)), inputs.duration_s(clips)
    blobs = bytes_on_disk(service.settings.data / "blobs")
    events = sum(len(value) for topic in STAGES[:-1] for value in service.values(topic))
    with service.catalog.reading() as connection:
        tables = connection.scalars(text("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")).all()
        sums = (f'SELECT coalesce(sum(pg_column_size(t.*)), 0) FROM "{table}" t' for table in tables)
        catalog = sum(connection.scalar(text(query)) for query in sums)
    with closing(Stores(service.settings)) as stores:
        records = [record for video_id in video_ids for record in chunks_of(stores.catalog, video_id)]
        terms = sum(len(chunk_vector(chunk).terms) for _, chunk in read_chunks(stores, records))
    majors = [major for video_id in video_ids for major in analyses.majors_of(service.catalog, video_id)]
    vectors = [embedding.vector for major in majors for embedding in major.embeddings]
    yield Row("Blobs, for a second of video", "", f"{blobs / video_s / 1e3:.0f} kB")
    yield Row("The stages' topics, for a second of video", "", f"{events / video_s / 1e3:.1f} kB")
    yield Row("Terms of sparse vectors, for a second of video", "", f"{terms / video_s:.0f}")
    yield Row("Catalog, for a video, before its indexes", "", f"{catalog / len(clips) / 1e3:.0f} kB")
    yield Row("Vectors, for a video", "", f"{len(vectors) / len(clips):.0f}")
    yield Row("Dimensions of a vector", "", f"{len(vectors[0]) // 2:,}")
