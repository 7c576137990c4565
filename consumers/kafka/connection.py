"""What every Kafka client of ours shares: how it reaches the brokers, and how its faults are reported."""

import gc
import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from kafka.errors import KafkaError, MessageSizeTooLargeError, RecordListTooLargeError
from kafka.net.compat import KafkaNetClient

from resight.errors import BrokerError, RefusedValueError, ResightError
from resight.settings import Settings
from resight.settings.kafka import BrokerSettings

_SERVER = re.compile(r"(\w+://)?([\w.-]+|\[[\w:.%]+\])(:\d{1,5})?")

_Client = TypeVar("_Client")


def connect(kind: Callable[..., _Client], options: dict[str, Any]) -> _Client:
    """Make a client. One that fails to connect would leave its thread and sockets behind, at every try."""
    with ExitStack() as on_failure:
        on_failure.callback(gc.collect)  # refused sockets sit in cycles, and an idle process seldom collects

        def network(**given: Any) -> KafkaNetClient:
            made = KafkaNetClient(**given)
            on_failure.callback(made.close)
            return made

        client = kind(**options, kafka_client=network)
        on_failure.pop_all()
        return client


def client_options(settings: Settings) -> dict[str, Any]:
    if not settings.kafka:
        raise ResightError(
            "Kafka is not configured: set RESIGHT_KAFKA to its bootstrap servers, as host:port"
        )
    servers = [server.strip() for server in settings.kafka.split(",") if server.strip()]
    if not servers or not all(map(_SERVER.fullmatch, servers)):
        raise ResightError("RESIGHT_KAFKA must list the bootstrap servers as host:port, with commas")
    broker = settings.broker
    tls = broker.tls or broker.ca_file or broker.certificate_file
    return {
        "bootstrap_servers": servers,
        "client_id": "resight",
        "security_protocol": ("SASL_" if broker.sasl_mechanism else "") + ("SSL" if tls else "PLAINTEXT"),
        "ssl_context": _tls_context(broker) if tls else None,
        "sasl_mechanism": broker.sasl_mechanism,
        "sasl_plain_username": broker.username,
        "sasl_plain_password": broker.password and broker.password.get_secret_value(),
        "request_timeout_ms": milliseconds(broker.timeout_s),
        "bootstrap_timeout_ms": milliseconds(broker.timeout_s),
        "reconnect_backoff_max_ms": milliseconds(settings.consumer.max_backoff_s),
    }


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


@contextmanager
def broker_faults() -> Iterator[None]:
    try:
        yield
    except (MessageSizeTooLargeError, RecordListTooLargeError) as error:
        raise RefusedValueError(f"the brokers refuse a message for its size: {error}") from error
    except (KafkaError, OSError) as error:
        raise BrokerError(f"broker: {error}") from error


def _tls_context(broker: BrokerSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
        if broker.certificate_file:
            context.load_cert_chain(broker.certificate_file, broker.key_file)
    except OSError as error:
        raise ResightError(f"cannot load broker.ca_file, certificate_file or key_file: {error}") from error
    return context
