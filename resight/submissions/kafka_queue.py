"""Hands submissions to the Kafka consumers. Streamed bytes wait in the inbox until their video is through."""

import logging
import threading
from pathlib import Path

from resight.consumers.kafka.producer import Producer
from resight.errors import StoreError
from resight.settings import Settings
from resight.storage.catalog import videos
from resight.storage.stores import Stores
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_PENDING, STATUS_UNSPECIFIED
from resight.videos.inbox import SCHEME, Inbox

logger = logging.getLogger(__name__)

TIDY_INTERVAL_S = 10.0


class KafkaQueue:
    """Any number of servers may share one inbox."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._keep_s = settings.api.keep_streamed_s
        self._catalog = stores.catalog
        self._inbox = Inbox(stores.blobs)
        self._producer = Producer(settings)
        # A server that was killed, or that had no Kafka, may not have sent these. A repeat does no harm.
        self._unsent = set(self._inbox.requests())
        self._closing = False
        self._wanted = threading.Event()
        self._thread = threading.Thread(target=self._run, name="inbox", daemon=True)
        self._thread.start()

    def check_room(self) -> None:
        """Kafka always has room."""

    def put(self, upload: Upload, file: Path | None) -> None:
        ticket = self._inbox.add(upload, file) if file else None
        try:
            self._producer.send_uploads([upload], self._catalog)
        except StoreError:
            if ticket:
                self._unsent.add(ticket)  # it may have arrived, and then its bytes are needed
            raise

    def forget(self, deletion: Upload) -> None:
        self._wanted.set()

    def is_alive(self) -> bool:
        return self._thread.is_alive() or self._closing

    def close(self, drain_s: float) -> None:
        self._closing = True
        self._wanted.set()
        self._thread.join(drain_s)
        self._producer.close()

    def _run(self) -> None:
        while not self._closing:
            try:
                self._tidy()
            except StoreError as error:
                logger.warning("The inbox could not be tidied: %s", error)
            self._wanted.wait(TIDY_INTERVAL_S)
            self._wanted.clear()

    def _tidy(self) -> None:
        self._inbox.expire(self._keep_s)
        for ticket, upload in self._inbox.requests().items():
            is_needed = self._is_unfinished(upload)
            if is_needed and ticket in self._unsent:
                self._producer.send_uploads([upload], self._catalog)
            self._unsent.discard(ticket)
            if not (is_needed and upload.uri.startswith(SCHEME)):
                self._inbox.remove(ticket)

    def _is_unfinished(self, upload: Upload) -> bool:
        record = videos.record_of(self._catalog, upload.video_id)
        if record is None or record.status in (STATUS_UNSPECIFIED, STATUS_PENDING):
            return True
        return record.newest_revision < upload.revision
