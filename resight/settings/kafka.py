"""Settings of the connection to Kafka, of its topics and of the consumers."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr, model_validator

from resight.settings.base import Group

LANE_PATTERN = r"^[A-Za-z0-9_-]{1,64}$"


class BrokerSettings(Group):
    tls: bool = False
    """Encrypt, and check the brokers' certificates. Naming either of the next two files turns it on too."""
    ca_file: Path | None = None
    """The authorities to trust, in place of the system's."""
    certificate_file: Path | None = None
    """Our own certificate, for brokers that ask for one."""
    key_file: Path | None = None
    """Its key, unless the same file holds both."""
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    username: str | None = None
    password: SecretStr | None = None
    timeout_s: Annotated[float, Field(ge=1, le=300)] = 15
    """How long one request may take. Less notices an outage sooner, and mistakes a slow broker for one."""

    @model_validator(mode="after")
    def _whole_login(self) -> Self:
        login = (self.sasl_mechanism, self.username, self.password)
        if any(login) and not all(login):
            raise ValueError("sasl_mechanism, username and password go together")
        return self


class TopicSettings(Group):
    prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,128}$")] = "resight"
    """Leads the name of every topic and consumer group."""
    lanes: tuple[Annotated[str, Field(pattern=LANE_PATTERN)], ...] = ("backfill",)
    """The lanes that are created beside the live one."""
    partitions: PositiveInt = 12
    """Of each new topic. It is the most workers that a stage can keep busy."""
    replication: PositiveInt | None = None
    """Copies of each partition. By default three, or as many as there are brokers."""
    retention_days: PositiveFloat = 7
    """An event that waits longer than this for its stage or reader is lost."""
    dead_letter_retention_days: PositiveFloat = 30
    encoding: Literal["protobuf", "json"] = "protobuf"
    """Of matches and verdicts. JSON needs no generated code to read, and is twice the size."""
    inline_bytes: PositiveInt = 512 << 10
    """A stage's result above this size travels as a blob. Keep it under the brokers' limit on a message."""


class ConsumerSettings(Group):
    videos_per_core: PositiveInt = 1
    """Videos that each stage works on at once, for each of `inference.cores`. More takes more memory."""
    session_timeout_s: PositiveFloat = 20
    """How long a killed worker's partitions wait. Less may take a starved worker for dead."""
    max_poll_interval_s: PositiveFloat = 300
    """Kafka's max.poll.interval.ms. Work never delays a poll, so it bounds only a worker that hangs."""
    fetch_patience_s: NonNegativeFloat = 60
    """How long a file that is not there yet, or whose host fails, is tried before its video fails."""
    max_backoff_s: PositiveFloat = 10
    """The longest pause between two tries. Less recovers sooner, and presses harder on a sick server."""
    max_crashes: PositiveInt = 5
    """Workers that an event may kill, while it is in hand alone, before it is a dead letter."""
    grace_s: NonNegativeFloat = 25
    """After SIGTERM, how long work in hand may go on before it is handed back."""
    outbox_lease_s: PositiveFloat = 15
    """How long other matchers leave alone what one has begun to publish. Less repeats more events."""
