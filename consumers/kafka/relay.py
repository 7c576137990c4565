"""Publishes the outbox. Every matcher does, whichever process wrote the rows."""

import logging
import threading
from collections import Counter

from resight import metrics
from resight.consumers.faults import RetryPolicy
from resight.consumers.kafka.brokers import TopicNames
from resight.consumers.kafka.producer import Outgoing, Producer
from resight.errors import RefusedValueError
from resight.json_form import as_json
from resight.matches import match_events
from resight.moderation.verdicts import issuing
from resight.settings import Settings
from resight.storage.catalog import Catalog, outbox
from resight.v1.events_pb2 import MatchEvent
from resight.v1.moderation_pb2 import Verdict

logger = logging.getLogger(__name__)

EVENTS: dict[str, type[MatchEvent | Verdict]] = {match_events.TOPIC: MatchEvent, issuing.TOPIC: Verdict}
"""Each topic holds one type of message. Any message with a `sequence` field can go through the outbox."""
BATCH = 1000
INTERVAL_S = 0.25


class Relay:
    def __init__(self, settings: Settings, catalog: Catalog, producer: Producer) -> None:
        self._settings, self._catalog, self._producer = settings, catalog, producer
        self._names = TopicNames(settings.topics.prefix)

    def run(self, retrying: RetryPolicy, stopping: threading.Event) -> None:
        """Block until the process is stopping."""
        while not stopping.is_set():
            if retrying(self.publish) < BATCH:
                stopping.wait(INTERVAL_S)

    def publish(self) -> int:
        """Publish one batch, and return its size. Rows go only once the brokers have their events."""
        waiting = outbox.size(self._catalog)
        metrics.OUTBOX_ROWS.set(waiting)
        if not waiting:
            return 0
        if entries := outbox.lease(self._catalog, BATCH, self._settings.consumer.outbox_lease_s):
            try:
                self._producer.send([self._outgoing(entry) for entry in entries])
            except RefusedValueError:
                for entry in entries:
                    self._publish_alone(entry)
            outbox.remove(self._catalog, entries)
        for topic, count in Counter(entry.topic for entry in entries).items():
            metrics.PUBLISHED.labels(topic).inc(count)
        return len(entries)

    def _publish_alone(self, entry: outbox.OutboxRow) -> None:
        """An event that is too large for the brokers goes without its details, and holds up no other."""
        try:
            self._producer.send([self._outgoing(entry)])
        except RefusedValueError as error:
            logger.warning("An event about %r is published without its details: %s", entry.key, error)
            self._producer.send([self._outgoing(entry, abridged=True)])

    def _outgoing(self, entry: outbox.OutboxRow, abridged: bool = False) -> Outgoing:
        event = EVENTS[entry.topic].FromString(entry.event)
        event.sequence = entry.sequence
        if abridged and isinstance(event, Verdict):
            event.ClearField("evidence")
        elif abridged and isinstance(event, MatchEvent) and event.HasField("copy"):
            event.copy.ClearField("segments")
        if self._settings.topics.encoding == "json":
            value = as_json(event).encode()
        else:
            value = event.SerializeToString()
        return Outgoing(self._names.topic(entry.topic), entry.key, value)
