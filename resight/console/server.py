"""The console's HTTP server: uvicorn holds the connections, and a pool of threads runs the pages."""

import asyncio
import logging
import math
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import uvicorn
from a2wsgi import WSGIMiddleware
from flask import Flask

from resight.admin.access import Access
from resight.console.app import make_app
from resight.console.services import Services
from resight.errors import ResightError
from resight.search.searcher import Searcher, SearchSlots
from resight.settings import Settings
from resight.settings.service import ConsoleSettings
from resight.storage.stores import Stores
from resight.submissions.service import Intake

logger = logging.getLogger(__name__)

USUAL_PORTS = range(8470, 8470 + 64)
HEADER_BYTES = 1 << 17
"""Room for an address with several of the longest ids, and for a referrer as long."""


@contextmanager
def serving(
    settings: Settings, stores: Stores, intake: Intake, access: Access, searcher: Searcher, turns: SearchSlots
) -> Iterator[str]:
    """Serve the console while the block lasts, and yield its URL. Leaving it drains, for `api.drain_s`."""
    api, services = settings.api, Services(settings, stores, intake, access, searcher, turns)
    config = uvicorn.Config(
        _Threaded(make_app(services), settings.console),
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        log_level=logging.ERROR,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        # Else a connection that has paused for a large body hands that request's `flask.g` to all later ones.
        reset_contextvars=True,
        h11_max_incomplete_event_size=HEADER_BYTES,
        timeout_graceful_shutdown=math.ceil(api.drain_s),
        ssl_certfile=api.tls_certificate,
        ssl_keyfile=api.tls_key,
        ssl_ca_certs=api.tls_client_ca,
        ssl_cert_reqs=ssl.CERT_REQUIRED if api.tls_client_ca else ssl.CERT_NONE,
    )
    try:
        config.load()
    except OSError as error:
        raise ResightError(f"cannot use {api.tls_certificate} and {api.tls_key} for TLS: {error}") from error
    server, host = uvicorn.Server(config), api.host.strip("[]")
    with _listen(host, settings.console.port) as listener, closing(services.banks):
        scheme, shown = "https" if config.is_ssl else "http", f"[{host}]" if ":" in host else host
        url = f"{scheme}://{shown}:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), name="console", daemon=True)
        thread.start()
        logger.info("Serving the console on %s", url)
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join(api.drain_s + 1)


def _listen(host: str, wanted: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in USUAL_PORTS if wanted is None else [wanted]:
        try:
            listener = socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
        except OSError as error:
            cause = error.strerror
        else:
            # Connections inherit it. Without it, each reply's body waits 40 ms behind its headers.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise ResightError(f"cannot serve the console on {host} port {port}: {cause} (see console.port)")


class _Threaded:
    """The pages as an ASGI application. A sender that stalls counts as gone, so that it frees its thread."""

    def __init__(self, pages: Flask, settings: ConsoleSettings) -> None:
        self._run = WSGIMiddleware(pages, workers=settings.threads)  # type: ignore[arg-type]
        self._stall_s = settings.stall_s

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        async def receive_in_time() -> Any:
            try:
                return await asyncio.wait_for(receive(), self._stall_s)
            except TimeoutError:
                return {"type": "http.disconnect"}

        await self._run(scope, receive_in_time, send)
