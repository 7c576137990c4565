"""The gRPC server: resight's services, health and reflection, on one port."""

import logging
import ssl
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2_grpc
from grpc_health.v1.health_pb2 import HealthCheckResponse
from grpc_reflection.v1alpha import reflection

from resight.api.access import ANY_RIGHT, Access, Right, is_loopback
from resight.api.guard import Behaviour, Guard, answering
from resight.errors import ResightError
from resight.settings.service import ApiSettings

logger = logging.getLogger(__name__)

Services = Mapping[ServiceDescriptor, Mapping[str, tuple[Right, Behaviour]]]
"""For each method of each service, the right that it needs and the function that answers it."""


class Server:
    """Holds its port from the moment it is made, and answers once it is started."""

    def __init__(self, settings: ApiSettings, access: Access) -> None:
        self._rights: dict[str, Right | None] = {
            f"/{health.SERVICE_NAME}/Check": None,
            f"/{health.SERVICE_NAME}/Watch": None,
            f"/{reflection.SERVICE_NAME}/ServerReflectionInfo": ANY_RIGHT,
        }
        self._server = grpc.server(
            ThreadPoolExecutor(settings.threads, "call"),
            interceptors=[Guard(access, self._rights)],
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

    def start(self, services: Services) -> None:
        for service, methods in services.items():
            self._names.append(service.full_name)
            self._rights |= {f"/{service.full_name}/{name}": right for name, (right, _) in methods.items()}
            handlers = {method.name: _handler(method, methods[method.name][1]) for method in service.methods}
            self._server.add_registered_method_handlers(service.full_name, handlers)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        listed = [*self._names, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(listed, self._server)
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


def check_settings(settings: ApiSettings) -> str:
    """Say how a server would listen, or raise ResightError with the reason that it could not."""
    tokens = "with tokens" if Access(settings).needs_tokens else "with no token"
    tls = "with TLS" if _tls_credentials(settings) else "without TLS"
    return f"it is set to listen on {settings.host} port {settings.port}, {tokens}, {tls}"


def _handler(method: MethodDescriptor, behaviour: Behaviour) -> "grpc.RpcMethodHandler[Message, Message]":
    make = (
        grpc.stream_unary_rpc_method_handler
        if method.client_streaming
        else grpc.unary_unary_rpc_method_handler
    )
    return make(
        answering(method.name, behaviour),
        request_deserializer=GetMessageClass(method.input_type).FromString,
        response_serializer=GetMessageClass(method.output_type).SerializeToString,
    )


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
