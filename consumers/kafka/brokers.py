"""Reaches the Kafka brokers, and names, creates and checks the topics on them."""

import gc
import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from kafka import KafkaAdminClient
from kafka.errors import (
    KafkaError,
    MessageSizeTooLargeError,
    RecordListTooLargeError,
    TopicAlreadyExistsError,
)
from kafka.net.compat import KafkaNetClient

from resight.errors import BrokerError, RefusedValueError, ResightError
from resight.settings import Settings
from resight.settings.kafka import LANE_PATTERN, BrokerSettings

_SERVER = re.compile(r"(\w+://)?([\w.-]+|\[[\w:.%]+\])(:\d{1,5})?")

_Client = TypeVar("_Client")

LIVE = "live"
INPUTS = {"shots": "uploads", "tracklets": "shots", "features": "tracklets", "matcher": "features"}
"""Each stage, in order, reads one topic. All but the last write the topic of their own name."""
DEAD_LETTERS = "dead-letters"
SHARED = ("matches", "verdicts", DEAD_LETTERS)
"""All lanes have these topics in common."""
SAFE_REPLICATION = 3
DAY_S = 24 * 3600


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


@dataclass(frozen=True, slots=True)
class TopicNames:
    prefix: str
    lane: str = LIVE

    def __post_init__(self) -> None:
        if not re.fullmatch(LANE_PATTERN, self.lane):
            raise ResightError(f"a lane's name is made of letters, digits, - and _, unlike {self.lane!r}")

    def topic(self, kind: str) -> str:
        return f"{self.prefix}.{kind}" if kind in SHARED else self._in_lane(kind)

    def group(self, stage: str) -> str:
        return self._in_lane(stage)

    def topics(self) -> list[str]:
        return [self.topic(kind) for kind in (*INPUTS.values(), *SHARED)]

    def _in_lane(self, name: str) -> str:
        return f"{self.prefix}.{name}" if self.lane == LIVE else f"{self.prefix}.{self.lane}.{name}"


def create_topics(settings: Settings, more_lanes: tuple[str, ...] = ()) -> dict[str, bool]:
    """Make the topics that are missing, and say of each whether it is new. Others are left as they are."""
    wanted = settings.topics
    lanes = [TopicNames(wanted.prefix, lane) for lane in (LIVE, *wanted.lanes, *more_lanes)]
    created = dict.fromkeys((topic for lane in lanes for topic in lane.topics()), False)
    with broker_faults(), closing(connect(KafkaAdminClient, client_options(settings))) as admin:
        replication = wanted.replication or min(SAFE_REPLICATION, len(admin.describe_cluster()["brokers"]))
        for topic in sorted(created.keys() - admin.list_topics()):
            is_dead_letters = topic == lanes[0].topic(DEAD_LETTERS)
            days = wanted.dead_letter_retention_days if is_dead_letters else wanted.retention_days
            configs = {
                "retention.ms": str(milliseconds(days * DAY_S)),
                # An acknowledged event is on all copies but one, and so survives the loss of a broker.
                "min.insync.replicas": str(max(1, replication - 1)),
            }
            layout = {"num_partitions": wanted.partitions, "replication_factor": replication}
            with suppress(TopicAlreadyExistsError):
                admin.create_topics({topic: layout | {"configs": configs}})
                created[topic] = True
        admin.wait_for_topics(list(created), timeout_ms=milliseconds(settings.broker.timeout_s))
    return created


def check_topics(settings: Settings, lane: str = LIVE) -> None:
    """Raise BrokerError unless the brokers answer and hold every topic of a lane."""
    with broker_faults(), closing(connect(KafkaAdminClient, client_options(settings))) as admin:
        present = admin.list_topics()
    if missing := [
        topic for topic in TopicNames(settings.topics.prefix, lane).topics() if topic not in present
    ]:
        command = "resight topics create" + ("" if lane == LIVE else f" --lane {lane}")
        raise BrokerError(f"broker: there is no topic {', '.join(missing)}: run `{command}`")
