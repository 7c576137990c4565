"""The life of `resight serve`: start every part, watch the catalog, and drain."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from resight.api import search, videos
from resight.api.server import Server
from resight.errors import StoreError
from resight.monitoring import serve_monitoring
from resight.operations import retention
from resight.operations.access import Access
from resight.operations.intake import Intake, Queue
from resight.operations.lookups import Lookups
from resight.settings import Settings
from resight.storage.catalog import listing
from resight.storage.fetching.roots import parse_root
from resight.storage.stores import Stores

logger = logging.getLogger(__name__)

PROBE_INTERVAL_S = 5.0


@contextmanager
def serving(settings: Settings) -> Iterator[str]:
    """Answer calls while the block lasts, and yield the address. Leaving it drains, for `api.drain_s`."""
    for root in settings.upload_roots:
        parse_root(root)
    stopping = threading.Event()
    with ExitStack() as parts:
        stores = parts.enter_context(closing(Stores(settings)))
        access = Access(settings, stores.catalog)
        server = Server(settings.api, access)  # before the queue, so that a second server starts no work
        queue = _open_queue(settings, stores)
        try:
            ready = {"api": server.is_serving}
            parts.enter_context(
                serve_monitoring(settings.monitoring, ready=ready, live={"queue": queue.is_alive})
            )
            methods = videos.methods(settings, Lookups(settings, stores), Intake(settings, stores, queue))
            server.start({videos.SERVICE: methods, search.SERVICE: search.methods(settings, stores)})
            threading.Thread(
                target=_watch, args=(stores, server, stopping), name="probe", daemon=True
            ).start()
            parts.enter_context(retention.applied(settings))
            logger.info("Serving gRPC on %s", server.address)
            yield server.address
        finally:
            stopping.set()
            deadline = time.monotonic() + settings.api.drain_s
            stopped = server.stop(settings.api.drain_s)
            queue.close(settings.api.drain_s)
            stopped.wait(max(deadline - time.monotonic(), 1))


def _open_queue(settings: Settings, stores: Stores) -> Queue:
    if settings.kafka:
        from resight.operations.kafka_queue import KafkaQueue

        return KafkaQueue(settings, stores)
    from resight.operations.local_queue import LocalQueue

    return LocalQueue(settings, stores)


def _watch(stores: Stores, server: Server, stopping: threading.Event) -> None:
    """Every call needs the catalog. Only some need another store, so no other decides readiness."""
    while not stopping.wait(PROBE_INTERVAL_S):
        try:
            listing.page(stores.catalog, after="", limit=1)
        except StoreError as error:
            logger.warning("Not ready: %s", error)
            server.set_serving(False)
        else:
            server.set_serving(True)
