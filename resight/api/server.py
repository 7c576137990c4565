"""The gRPC server: resight's services, health and reflection, on one port."""

import logging
import ssl
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from grpc_health.v1 import health, health_pb2_grpc
from grpc_health.v1.health_pb2 import HealthCheckResponse
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc

from resight.admin.access import Access, is_loopback, needs_tokens
from resight.api.handlers import Methods, caller_of, handler, status_of
from resight.errors import ResightError
from resight.settings import Settings
from resight.settings.service import ApiSettings

logger = logging.getLogger(__name__)


class GrpcServer:
    """Holds its port from the moment it is made, and answers once it is started."""

    def __init__(self, settings: ApiSettings, access: Access) -> None:
        self._access = access
        self._server = grpc.server(
            ThreadPoolExecutor(settings.threads, "call"),
            options=[
                ("grpc.so_reuseport", 0),  # or a second server would share the port in silence
                ("grpc.max_receive_message_length", settings.max_request_bytes),
            ],
            maximum_concurrent_rpcs=settings.waiting_calls,
        )
        self._health = health.HealthServicer()
        self._names: list[str] = []
        self._serving = self._stopped = False
        self.address = _listen(self._server, settings)

    def start(self, services: Mapping[ServiceDescriptor, Methods]) -> None:
        for service, methods in services.items():
            self._names.append(service.full_name)
            handlers = {
                each.name: handler(each, self._access, *methods[each.name]) for each in service.methods
            }
            self._server.add_registered_method_handlers(service.full_name, handlers)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        listed = [*self._names, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection_pb2_grpc.add_ServerReflectionServicer_to_server(  # type: ignore[no-untyped-call]
            _Reflection(listed, self._access), self._server
        )
        self.set_serving(True)
        self._server.start()

    def set_serving(self, serving: bool) -> None:
        """Change what health checks are told. Calls are answered either way."""
        if serving != self._serving:
            self._serving = serving
            for name in ("", *self._names):
                self._health.set(
                    name, HealthCheckResponse.SERVING if serving else HealthCheckResponse.NOT_SERVING
                )

    def is_serving(self) -> bool:
        return self._serving and not self._stopped

    def stop(self, grace_s: float) -> threading.Event:
        """Refuse new calls. The event is set once those in progress are answered, or `grace_s` has passed."""
        self._stopped = True
        self._health.enter_graceful_shutdown()
        return self._server.stop(grace_s)


class _Reflection(reflection.ReflectionServicer):
    """Answers any caller who has a token."""

    def __init__(self, names: list[str], access: Access) -> None:
        super().__init__(names)
        self._access = access

    def ServerReflectionInfo(self, request_iterator: Any, context: Any) -> Any:
        try:
            caller_of(self._access, context)
        except ResightError as error:
            context.abort(*status_of("ServerReflectionInfo", error, context))
        return super().ServerReflectionInfo(request_iterator, context)


def check_settings(settings: Settings) -> str:
    """Say how a server would listen, or raise ResightError with the reason that it could not."""
    tls = "with TLS" if _tls_credentials(settings.api) else "without TLS"
    tokens = "with tokens" if needs_tokens(settings) else "with no token"
    return f"it is set to listen on {settings.api.host} port {settings.api.port}, {tokens}, {tls}"


def _listen(server: grpc.Server, settings: ApiSettings) -> str:
    host = f"[{settings.host.strip('[]')}]" if ":" in settings.host else settings.host
    address, credentials = f"{host}:{settings.port}", _tls_credentials(settings)
    if credentials is None and not is_loopback(settings.host):
        logger.warning("Tokens will cross the network in the clear: set api.tls_certificate and api.tls_key.")
    try:
        port = (
            server.add_secure_port(address, credentials) if credentials else server.add_insecure_port(address)
        )
    except RuntimeError as error:
        raise ResightError(f"cannot listen on {address}: it is in use, or not this machine's") from error
    return f"{host}:{port}"


def _tls_credentials(settings: ApiSettings) -> grpc.ServerCredentials | None:
    if not (settings.tls_certificate and settings.tls_key):
        return None
    try:
        # gRPC reports a bad certificate only as a port that it cannot bind.
        check = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        check.load_cert_chain(settings.tls_certificate, settings.tls_key, password="")
        if settings.tls_client_ca:
            check.load_verify_locations(settings.tls_client_ca)
    except OSError as error:
        files = (settings.tls_certificate, settings.tls_key, settings.tls_client_ca)
        raise ResightError(
            f"cannot use {', '.join(map(str, filter(None, files)))} for TLS: {error}"
        ) from error
    return grpc.ssl_server_credentials(
        [(settings.tls_key.read_bytes(), settings.tls_certificate.read_bytes())],
        root_certificates=settings.tls_client_ca.read_bytes() if settings.tls_client_ca else None,
        require_client_auth=settings.tls_client_ca is not None,
    )
