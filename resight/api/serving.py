"""Runs `resight serve`: starts every part, watches the catalog, and drains."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from typing import NamedTuple

from resight.api import descriptions, moderation, search, videos
from resight.api.handlers import Streams
from resight.api.server import GrpcServer
from resight.errors import StoreError
from resight.monitoring import serve_monitoring
from resight.periodic import repeating
from resight.services import ServerServices
from resight.settings import Settings
from resight.submissions.service import Queue

logger = logging.getLogger(__name__)

PROBE_INTERVAL_S = 5.0

Console = Callable[[ServerServices], AbstractContextManager[str]]
"""A console serves pages on the same services, and yields their URL."""


class Addresses(NamedTuple):
    grpc: str
    console: str | None


@contextmanager
def serving(settings: Settings, console: Console | None = None) -> Iterator[Addresses]:
    """Answer calls while the block lasts. Leaving it drains, for `api.drain_s`."""
    with ExitStack() as parts:
        services = parts.enter_context(closing(ServerServices(settings)))
        # The port is taken before the queue starts, so that a second server starts no work.
        server = GrpcServer(settings.api, services.access)
        queue, pages = services.start_queue(), ExitStack()
        try:
            ready, live = {"api": server.is_serving}, {"queue": queue.is_alive}
            parts.enter_context(serve_monitoring(settings.monitoring, ready=ready, live=live))
            services.searcher.prepare()
            services.word_searcher.prepare()
            streams = Streams(settings)
            server.start(
                {
                    videos.SERVICE: videos.methods(services, streams),
                    search.SERVICE: search.methods(services),
                    descriptions.SERVICE: descriptions.methods(services),
                    moderation.SERVICE: moderation.methods(services, streams),
                }
            )
            url = console and pages.enter_context(console(services))
            parts.enter_context(repeating("probe", partial(_probe, services, server), PROBE_INTERVAL_S))
            parts.enter_context(services.background_jobs())
            logger.info("Serving gRPC on %s", server.address)
            yield Addresses(server.address, url)
        finally:
            _drain(server, queue, pages, settings.api.drain_s)


def _drain(server: GrpcServer, queue: Queue, pages: ExitStack, drain_s: float) -> None:
    """Stop gRPC, the console and the queue at once, so that they take `drain_s` between them."""
    deadline = time.monotonic() + drain_s
    stopped = server.stop(drain_s)
    with ThreadPoolExecutor(1, "drain") as beside:
        beside.submit(pages.close)
        queue.close(drain_s)
    stopped.wait(max(deadline - time.monotonic(), 1))


def _probe(services: ServerServices, server: GrpcServer) -> None:
    """Every call needs the catalog. Only some need another store, so no other decides readiness."""
    try:
        services.check_catalog()
    except StoreError as error:
        logger.warning("Not ready: %s", error)
        server.set_serving(False)
    else:
        server.set_serving(True)
