"""Writes to topics, and waits until the brokers have acknowledged it."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from kafka import KafkaProducer
from kafka.errors import KafkaError

from resight.consumers.kafka.brokers import (
    LIVE,
    TopicNames,
    broker_faults,
    client_options,
    connect,
    milliseconds,
)
from resight.settings import Settings
from resight.storage.catalog import Catalog
from resight.v1.upload_pb2 import Upload
from resight.videos import uris


@dataclass(frozen=True, slots=True)
class Outgoing:
    topic: str
    key: str
    value: bytes
    headers: list[tuple[str, bytes]] = field(default_factory=list)


class Producer:
    """Threads may share a producer. It connects on first use, and afresh after a fault."""

    def __init__(self, settings: Settings) -> None:
        self._prefix = settings.topics.prefix
        self._timeout_s = settings.broker.timeout_s
        self._options = client_options(settings) | {
            "acks": "all",
            # Every reader copes with repeats, and a plain producer has no state that an outage can spoil.
            "enable_idempotence": False,
            "max_in_flight_requests_per_connection": 1,
            "allow_auto_create_topics": False,
            "max_block_ms": milliseconds(self._timeout_s),
            "delivery_timeout_ms": milliseconds(2 * self._timeout_s),
            "metrics_enabled": False,
        }
        self._lock = threading.Lock()
        self._client: KafkaProducer | None = None

    def send(self, events: Sequence[Outgoing]) -> None:
        """Block until every event is durable. After a StoreError, any of them may or may not be."""
        with broker_faults():
            with self._lock:
                client = self._client = self._client or connect(KafkaProducer, self._options)
            try:
                futures = []
                for event in events:
                    futures.append(client.send(event.topic, event.value, event.key.encode(), event.headers))
                deadline = time.monotonic() + 2 * self._timeout_s
                for future in futures:
                    future.get(timeout=max(deadline - time.monotonic(), 0.001))
            except KafkaError:
                self._drop(client)
                raise

    def send_uploads(self, uploads: Sequence[Upload], catalog: Catalog, lane: str = LIVE) -> None:
        """Write requests, each with its revision, to a lane. A signed URL's query goes by the catalog."""
        topic = TopicNames(self._prefix, lane).topic("uploads")
        unsigned = [uris.put_signed_aside(catalog, upload) for upload in uploads]
        self.send([Outgoing(topic, upload.video_id, upload.SerializeToString()) for upload in unsigned])

    def close(self) -> None:
        if self._client:
            self._drop(self._client)

    def _drop(self, client: KafkaProducer) -> None:
        with self._lock:
            if self._client is client:
                self._client = None
        with suppress(KafkaError):
            client.close(timeout=1)
