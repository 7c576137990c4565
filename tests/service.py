"""A whole installation on the test broker: its topics, its workers, and what a reader of them would see."""

import json
import os
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import httpx
from kafka import KafkaAdminClient, OffsetSpec, TopicPartition
from kafka.errors import RetriableError
from prometheus_client.parser import text_string_to_metric_families

from resight.consumers.kafka.brokers import INPUTS, LIVE, TopicNames, client_options, create_topics
from resight.consumers.kafka.dead_letters import read_letters, read_topic
from resight.consumers.kafka.producer import Outgoing, Producer
from resight.matches import match_listing
from resight.settings import Settings
from resight.storage.catalog import Catalog, outbox, videos
from resight.v1.events_pb2 import MatchEvent
from resight.v1.video_pb2 import STATUS_PENDING
from tests.servers.server import HOST, PATIENCE_S, free_ports, wait_for

ROOT = Path(__file__).parent.parent
STAGES = tuple(INPUTS)

QUICK = {
    "topics": {"partitions": 2, "lanes": []},
    "consumer": {"session_timeout_s": 30, "max_backoff_s": 1, "fetch_patience_s": 1, "outbox_lease_s": 2},
    "broker": {"timeout_s": 10},
    "inference": {"cores": 2},
}
"""Settings under which faults are soon over. A test that kills workers shortens their sessions too."""


class Worker(subprocess.Popen):
    """One `resight consume`."""

    def __init__(self, service, arguments, environment):
        [self.port] = free_ports(1)
        self.log = service.folder / f"worker-{len(service.workers)}.log"
        with self.log.open("w") as log:
            command = service.command("consume", *arguments, "--set", f"monitoring.port={self.port}")
            super().__init__(command, cwd=service.folder, env=service.environment | environment, stderr=log)

    def probe(self, path):
        try:
            return httpx.get(f"http://{HOST}:{self.port}{path}", trust_env=False, timeout=30)
        except httpx.TransportError:
            return httpx.Response(599)

    def when_ready(self):
        def is_ready():
            assert self.poll() is None, self.log.read_text()
            return self.probe("/readyz").status_code == 200

        wait_for(is_ready, "a worker to be ready")
        return self

    def metric(self, name, **labels):
        """The sum of the series with these labels."""
        families = text_string_to_metric_families(self.probe("/metrics").text)
        samples = [each for family in families for each in family.samples if each.name == name]
        return sum(each.value for each in samples if labels.items() <= each.labels.items())

    def logged(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


class Service:
    """Use it in a `with` block. Unless `light` is false, a video is a text file: see light_worker.py."""

    def __init__(self, kafka, folder, /, *, light=True, base=QUICK, **overrides):
        self.folder, self.uploads, self.workers = folder, folder / "uploads", []
        self.uploads.mkdir(parents=True, exist_ok=True)
        values = {"kafka": kafka.address, "data": str(folder / "data"), "upload_roots": self.uploads.as_uri()}
        for layer in (base, {"topics": {"prefix": kafka.new_prefix()}}, overrides):
            for name, value in layer.items():
                values[name] = values.get(name, {}) | value if isinstance(value, dict) else value
        self.settings = Settings(**values)
        self.names = TopicNames(self.settings.topics.prefix)
        self.environment = os.environ | {"PYTHONPATH": str(ROOT)}
        for name, value in values.items():
            if value is not None:
                self.environment[f"RESIGHT_{name.upper()}"] = (
                    value if isinstance(value, str) else json.dumps(value)
                )
        self._module = "tests.light_worker" if light else "resight"

    def __enter__(self):
        create_topics(self.settings)
        self.catalog, self._producer = Catalog.open(self.settings), Producer(self.settings)
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
            worker.wait()
        self._producer.close()
        self.catalog.close()

    def print_logs(self):
        for worker in self.workers:
            print(worker.log, worker.log.read_text()[-2000:], sep="\n")

    def command(self, *arguments):
        return [sys.executable, "-P", "-m", self._module, *map(str, arguments)]

    def start(self, *arguments, **environment):
        self.workers.append(Worker(self, arguments or STAGES, environment))
        return self.workers[-1]

    def run(self, *arguments, status=0, **environment):
        options = {"capture_output": True, "text": True, "timeout": 2 * PATIENCE_S, "cwd": self.folder}
        done = subprocess.run(
            self.command(*arguments), env=self.environment | environment, check=False, **options
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *arguments, **more):
        return [json.loads(line) for line in self.run(*arguments, "--json", **more).stdout.splitlines()]

    def write(self, name, text):
        """Write a light video under the root, and return its URI."""
        (self.uploads / name).write_text(text)
        return (self.uploads / name).as_uri()

    def send(self, *events, key=None):
        """Write events, each a dictionary or bytes, to the uploads topic."""
        self._producer.send(
            [
                Outgoing(self.names.topic("uploads"), key or "", event)
                if isinstance(event, bytes)
                else Outgoing(
                    self.names.topic("uploads"), key or event["video_id"], json.dumps(event).encode()
                )
                for event in events
            ]
        )

    def upload(self, video_id, text, **fields):
        self.send({"video_id": video_id, "uri": self.write(f"{video_id}.mp4", text), **fields})

    def record(self, video_id):
        return videos.record_of(self.catalog, video_id)

    def settled(self, *video_ids):
        """Wait until no video is unknown or pending, and return their statuses."""

        def statuses():
            found = [record and record.status for record in map(self.record, video_ids)]
            return all(status not in (None, STATUS_PENDING) for status in found) and found

        return wait_for(statuses, f"{video_ids[:5]} to settle")

    def lag(self, lane=LIVE):
        """Each stage's events that are not yet committed, as the broker sees it."""
        names, lags = TopicNames(self.names.prefix, lane), {}
        with closing(KafkaAdminClient(**client_options(self.settings))) as admin:
            for stage, kind in INPUTS.items():
                partitions = [
                    TopicPartition(names.topic(kind), n) for n in range(self.settings.topics.partitions)
                ]
                ends = admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST))
                committed = admin.list_group_offsets(names.group(stage))[names.group(stage)]
                lags[stage] = sum(each.offset for each in ends.values())
                lags[stage] -= sum(max(each.offset, 0) for each in committed.values())
        return lags

    def drain(self, limit_s=PATIENCE_S):
        """Wait until every event is committed, stage after stage, and the outbox is empty."""

        def is_drained():
            with suppress(RetriableError):  # a broker that has just started has no coordinator yet
                return not any(self.lag().values()) and not outbox.size(self.catalog)

        wait_for(is_drained, "the topics to drain", limit_s)

    def values(self, kind):
        return list(read_topic(self.settings, self.names.topic(kind)))

    def match_events(self):
        return [MatchEvent.FromString(value) for value in self.values("matches")]

    def published(self):
        """What a reader holds that keeps the highest sequence, as {(video, match id): other video}."""
        events = sorted(self.match_events(), key=lambda event: event.sequence)
        newest = {(event.video_id, event.match_id): event for event in events}
        return {key: event.other_video_id for key, event in newest.items() if not event.retracted}

    def recorded(self):
        """The catalog's matches, in the same form."""
        return {
            (video_id, match.match_id): match.other_video_id
            for video_id in videos.all_ids(self.catalog)
            for found in [match_listing.matches_of(self.catalog, video_id)]
            for match in (*found.objects, *found.copies)
        }

    def published_for(self, video_id):
        return sorted(other for (ours, _), other in self.published().items() if ours == video_id)

    def letters(self):
        return read_letters(self.settings)

    def tracked(self):
        journal = self.folder / "tracked"
        return journal.read_text().split() if journal.exists() else []
