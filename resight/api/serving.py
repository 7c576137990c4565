"""The life of `resight serve`: start every part, watch the catalog, and drain."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from typing import NamedTuple

from resight.admin import retention
from resight.admin.access import Access
from resight.api import moderation, search, videos
from resight.api.handlers import Streams
from resight.api.server import GrpcServer
from resight.errors import StoreError
from resight.matches.lookups import Lookups
from resight.moderation.background import watching
from resight.moderation.banks.service import Banks
from resight.monitoring import serve_monitoring
from resight.periodic import repeating
from resight.search.searcher import Searcher, SearchSlots
from resight.settings import Settings
from resight.storage.catalog import listing
from resight.storage.stores import Stores
from resight.submissions.service import Intake, Queue
from resight.videos.uris import parse_root

logger = logging.getLogger(__name__)

PROBE_INTERVAL_S = 5.0

Console = Callable[[Settings, Stores, Intake, Access, Searcher, SearchSlots], AbstractContextManager[str]]
"""Serves pages on the same operations, and yields their URL."""


class Addresses(NamedTuple):
    grpc: str
    console: str | None


@contextmanager
def serving(settings: Settings, console: Console | None = None) -> Iterator[Addresses]:
    """Answer calls while the block lasts. Leaving it drains, for `api.drain_s`."""
    for root in settings.upload_roots:
        parse_root(root)
    with ExitStack() as parts:
        stores = parts.enter_context(closing(Stores(settings)))
        access = Access(settings, stores.catalog)
        server = GrpcServer(settings.api, access)  # before the queue, so that a second server starts no work
        queue, pages = _open_queue(settings, stores), ExitStack()
        try:
            ready, live = {"api": server.is_serving}, {"queue": queue.is_alive}
            parts.enter_context(serve_monitoring(settings.monitoring, ready=ready, live=live))
            intake, streams = Intake(settings, stores, queue), Streams(settings)
            searcher, turns = Searcher(settings, stores), SearchSlots(settings)
            searcher.prepare()
            listed = parts.enter_context(closing(Banks(settings, stores)))
            server.start(
                {
                    videos.SERVICE: videos.methods(Lookups(settings, stores), intake, streams),
                    search.SERVICE: search.methods(settings, stores, searcher, turns),
                    moderation.SERVICE: {
                        **moderation._bank_methods(settings, listed, streams),
                        **moderation._verdict_methods(stores, listed),
                    },
                }
            )
            url = console and pages.enter_context(console(settings, stores, intake, access, searcher, turns))
            parts.enter_context(repeating("probe", partial(_probe, stores, server), PROBE_INTERVAL_S))
            parts.enter_context(retention.applied(settings))
            parts.enter_context(watching(listed, stores.catalog))
            logger.info("Serving gRPC on %s", server.address)
            yield Addresses(server.address, url)
        finally:
            _drain(server, queue, pages, settings.api.drain_s)


def _drain(server: GrpcServer, queue: Queue, pages: ExitStack, drain_s: float) -> None:
    """All three at once, so that they take `drain_s` between them."""
    deadline = time.monotonic() + drain_s
    stopped = server.stop(drain_s)
    with ThreadPoolExecutor(1, "drain") as beside:
        beside.submit(pages.close)
        queue.close(drain_s)
    stopped.wait(max(deadline - time.monotonic(), 1))


def _open_queue(settings: Settings, stores: Stores) -> Queue:
    if settings.kafka:
        from resight.submissions.kafka_queue import KafkaQueue

        return KafkaQueue(settings, stores)
    from resight.submissions.local_queue import LocalQueue

    return LocalQueue(settings, stores)


def _probe(stores: Stores, server: GrpcServer) -> None:
    """Every call needs the catalog. Only some need another store, so no other decides readiness."""
    try:
        listing.page(stores.catalog, after="", limit=1)
    except StoreError as error:
        logger.warning("Not ready: %s", error)
        server.set_serving(False)
    else:
        server.set_serving(True)
