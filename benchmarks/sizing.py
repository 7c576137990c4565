"""Measures the inputs of the plan in docs/operations.md: each stage's CPU time and memory, and what is kept.

python -m benchmarks.sizing FOLDER

Each stage runs in a worker of its own, with two cores and PostgreSQL. No figure is a wall-clock time.
"""

import argparse
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
from sqlalchemy import text

from resight.operations.discovery import discover
from resight.search.terms import chunk_vector
from resight.storage.catalog import results
from resight.storage.catalog.chunks import chunks_of
from resight.storage.local_features import read_chunks
from resight.storage.stores import Stores
from resight.v1.video_pb2 import STATUS_PENDING
from tests.servers.kafka import Kafka
from tests.servers.postgres import Postgres
from tests.service import STAGES, Service

LOOK_INTERVAL_S = 0.5


def usage(worker: psutil.Process) -> tuple[float, int]:
    """CPU seconds so far and resident bytes now, with its decoders and without Edge."""
    cpu_s = resident = 0
    for process in (worker, *worker.children()):
        with suppress(psutil.Error):
            if "resight.storage.index.edge.process" not in process.cmdline():
                cpu_s += sum(process.cpu_times()[:4])
                resident += process.memory_info().rss
    return cpu_s, resident


def print_work(service: Service, videos: dict[str, Path]) -> float:
    """Return the seconds of video."""
    workers = {stage: psutil.Process(service.start(stage).when_ready().pid) for stage in STAGES}
    started = {stage: usage(worker)[0] for stage, worker in workers.items()}
    peaks = dict.fromkeys(STAGES, 0)
    service.send(*({"video_id": video_id, "uri": path.as_uri()} for video_id, path in videos.items()))
    for video_id in videos:
        while not (record := service.record(video_id)) or record.status == STATUS_PENDING:
            peaks = {stage: max(peaks[stage], usage(worker)[1]) for stage, worker in workers.items()}
            time.sleep(LOOK_INTERVAL_S)
    video_s = service.workers[0].metric("resight_video_seconds_total")
    print(f"{len(videos)} videos, {video_s:.0f} s")
    for stage, worker in workers.items():
        cost = (usage(worker)[0] - started[stage]) / video_s
        print(f"{stage}: {cost:.3f} CPU s a second of video, {peaks[stage] / 1e6:.0f} MB at most")
    return video_s


def print_kept(service: Service, video_ids: list[str], video_s: float) -> None:
    blobs = sum(file.stat().st_size for file in (service.settings.data / "blobs").rglob("*.*"))
    events = sum(
        len(value) for topic in ("shots", "tracklets", "features") for value in service.values(topic)
    )
    print(f"a second: {blobs / video_s / 1e3:.1f} kB of blobs, {events / video_s / 1e3:.1f} kB of events")
    with service.catalog.reading() as connection:
        tables = connection.scalars(text("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")).all()
        sums = (f'SELECT coalesce(sum(pg_column_size(t.*)), 0) FROM "{table}" t' for table in tables)
        rows = sum(connection.scalar(text(query)) for query in sums)
    with closing(Stores(service.settings)) as stores:
        records = [record for video_id in video_ids for record in chunks_of(stores.catalog, video_id)]
        terms = sum(len(chunk_vector(chunk).terms) for _, chunk in read_chunks(stores, records))
    print(f"a second: {terms / video_s:.0f} terms of sparse vectors")
    majors = [major for video_id in video_ids for major in results.majors_of(service.catalog, video_id)]
    vectors = [embedding.vector for major in majors for embedding in major.embeddings]
    print(
        f"a video: {rows / len(video_ids) / 1e3:.0f} kB of rows, {len(vectors) / len(video_ids):.1f} vectors "
        f"of {len(vectors[0]) // 2} dimensions"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    videos = {str(path): path for path in discover([folder]).paths}
    with tempfile.TemporaryDirectory() as scratch, Kafka() as kafka, Postgres() as postgres:
        settings = {"catalog": postgres.new_database(), "upload_roots": folder.as_uri()}
        two_cores = {"inference": {"cores": 2}}
        with Service(kafka, Path(scratch), light=False, base=two_cores, **settings) as service:
            print_kept(service, list(videos), print_work(service, videos))


if __name__ == "__main__":
    main()
