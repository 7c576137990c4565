"""Puts the console together and serves it: uvicorn holds the connections, and threads run the pages."""

import asyncio
import logging
import math
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from a2wsgi import WSGIMiddleware
from flask import Flask, redirect, url_for
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined

from resight.admin.access import LOOKING, POLICY, STAFF, Right
from resight.console import guards, pictures, playback, replies, sessions, wording
from resight.console.pages import (
    audit,
    banks,
    descriptions,
    hash_lists,
    holds,
    pipeline,
    review,
    search,
    upload,
    videos,
)
from resight.console.uploads import SpoolingRequest, limit_uploads
from resight.errors import ResightError
from resight.moderation.policy import appealed_from
from resight.moderation.texts import PICTURED
from resight.services import ServerServices
from resight.settings.service import ConsoleSettings
from resight.v1.moderation_pb2 import ACTION_ALLOW

logger = logging.getLogger(__name__)

PARTS = (
    sessions,
    review,
    videos,
    pictures,
    playback,
    search,
    banks,
    descriptions,
    hash_lists,
    upload,
    pipeline,
    holds,
    audit,
)
FORM_BYTES = 1 << 20
"""This limits a form without files. A page that takes files raises it, once the right is checked."""
STATIC_AGE_S = 300
"""Browsers keep styles and scripts this long. More saves requests, but leaves old ones after an upgrade."""
USUAL_PORTS = range(8470, 8470 + 64)
HEADER_BYTES = 1 << 17
"""This leaves room for an address with several of the longest ids, and for a referrer as long."""


@contextmanager
def serving(services: ServerServices) -> Iterator[str]:
    """Serve the console while the block lasts, and yield its URL. Leaving it drains, for `api.drain_s`."""
    settings, api = services.settings, services.settings.api
    app = make_app(services)
    limit_uploads(app, settings.console.threads // 2)
    config = uvicorn.Config(
        _Threaded(app, settings.console),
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
    with _listen(host, settings.console.port) as listener:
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


def make_app(services: ServerServices) -> Flask:
    app = Flask(__name__)
    app.extensions["resight"] = services
    app.request_class = SpoolingRequest
    app.config.update(MAX_CONTENT_LENGTH=FORM_BYTES, SEND_FILE_MAX_AGE_DEFAULT=STATIC_AGE_S)
    app.wsgi_app = sessions.under_session_paths(app.wsgi_app)  # type: ignore[assignment]
    for check in (guards.check_host, guards.check_site, sessions.identify):
        app.before_request(check)
    app.after_request(guards.add_headers)
    app.register_error_handler(Exception, replies.tell_fault)

    app.add_url_rule("/", "home", _home)
    for part in PARTS:
        app.register_blueprint(part.blueprint)

    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(wording.FILTERS)
    app.jinja_env.tests["unsettled"] = lambda entry: entry.HasField("progress")
    app.jinja_env.globals.update(
        Right.__members__,
        LOOKING=LOOKING,
        STAFF=STAFF,
        POLICY=POLICY,
        ACTION_ALLOW=ACTION_ALLOW,
        PICTURED=PICTURED,
    )
    for helper in (
        sessions.may,
        guards.is_from_elsewhere,
        wording.here,
        pictures.verdict_of,
        appealed_from,
        pictures.is_blurred,
        pictures.may_reveal,
    ):
        app.add_template_global(helper)
    return app


def _home() -> ResponseReturnValue:
    if sessions.may(Right.MODERATE):
        return redirect(url_for("review.cases"))
    return redirect(url_for("videos.listing"))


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
    """Runs the pages under ASGI. A sender that stalls counts as gone, so that it frees its thread."""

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
