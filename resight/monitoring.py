"""A process's HTTP endpoints for its supervisor: /metrics, /livez and /readyz."""

import logging
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import MetricsHandler

from resight import metrics
from resight.errors import ResightError
from resight.settings.service import MonitoringSettings

logger = logging.getLogger(__name__)

USUAL_PORTS = range(9464, 9464 + 64)
POLL_S = 0.1
"""The server takes up to this long to notice that it is to stop."""

Checks = Mapping[str, Callable[[], bool]]
"""Each check says whether a named part is well. A check must not block."""


@contextmanager
def serve_monitoring(settings: MonitoringSettings, *, ready: Checks, live: Checks) -> Iterator[int]:
    """Serve while the block lasts, and yield the port. A probe answers 503 and names the parts that fail."""
    probes = {"/livez": live, "/readyz": ready}
    for part, check in ready.items():
        metrics.READY.labels(part).set_function(check)

    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                super().do_GET()
            elif path not in probes:
                self.send_error(HTTPStatus.NOT_FOUND, explain="Try /metrics, /livez or /readyz")
            else:
                failing = [part for part, check in probes[path].items() if not check()]
                self.send_response(HTTPStatus.SERVICE_UNAVAILABLE if failing else HTTPStatus.OK)
                self.send_header("Content-Type", "text/plain")
                self.end_headers()
                self.wfile.write(f"failing: {', '.join(failing)}\n".encode() if failing else b"ok\n")

    with _bind(settings, Handler) as server:
        threading.Thread(target=server.serve_forever, args=[POLL_S], name="monitoring", daemon=True).start()
        logger.info("Serving /metrics, /livez and /readyz on %s port %d.", settings.host, server.server_port)
        try:
            yield server.server_port
        finally:
            server.shutdown()


def _bind(settings: MonitoringSettings, handler: type[MetricsHandler]) -> ThreadingHTTPServer:
    class Listener(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET

    for port in USUAL_PORTS if settings.port is None else [settings.port]:
        try:
            return Listener((settings.host, port), handler)
        except OSError as error:
            cause = error.strerror
    raise ResightError(f"cannot serve metrics on {settings.host} port {port}: {cause} (see monitoring.port)")
