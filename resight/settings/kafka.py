"""Settings of the connection to Kafka, of its topics and of the consumers."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr, model_validator

from resight.settings.base import Group

LANE_PATTERN = r"^[A-Za-z0-9_-]{1,64}$"


class BrokerSettings(Group):
    """These say how to connect to the Kafka brokers that `kafka` names."""

    tls: bool = False
    """This encrypts connections and checks the brokers' certificates.

    Naming `ca_file` or `certificate_file` turns it on too.
    """
    ca_file: Path | None = None
    """The authorities in this PEM file vouch for the brokers, in place of the system's."""
    certificate_file: Path | None = None
    """The certificate in this PEM file is shown to brokers that ask for one."""
    key_file: Path | None = None
    """This PEM file holds the certificate's key, unless one file holds both."""
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    """resight signs in by this mechanism, which needs `username` and `password`."""
    username: str | None = None
    """resight signs in to the brokers under this name."""
    password: SecretStr | None = None
    """resight signs in to the brokers with this password."""
    timeout_s: Annotated[float, Field(ge=1, le=300)] = 15
    """One request may take this long.

    Less notices an outage sooner, and may mistake a slow broker for one.
    """

    @model_validator(mode="after")
    def _whole_login(self) -> Self:
        login = (self.sasl_mechanism, self.username, self.password)
        if any(login) and not all(login):
            raise ValueError("sasl_mechanism, username and password go together")
        return self


class TopicSettings(Group):
    """These say what the Kafka topics are called, how they are created and what they carry."""

    prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,128}$")] = "resight"
    """The name of every topic and consumer group begins with this."""
    lanes: tuple[Annotated[str, Field(pattern=LANE_PATTERN)], ...] = ("backfill",)
    """These lanes are created beside the live one."""
    partitions: PositiveInt = 12
    """Each new topic has this many partitions, which is the most workers that a stage can keep busy."""
    replication: PositiveInt | None = None
    """Each partition has this many copies.

    By default it has three, or as many as there are brokers if they are fewer.
    """
    retention_days: PositiveFloat = 7
    """A new topic keeps its events this long. An event that waits longer for its stage or reader is lost."""
    dead_letter_retention_days: PositiveFloat = 30
    """A new topic of dead letters keeps them this long, and so long they can be replayed."""
    encoding: Literal["protobuf", "json"] = "protobuf"
    """Matches and verdicts are published in this form.

    JSON needs no generated code to read, and is twice the size.
    """
    inline_bytes: PositiveInt = 512 << 10
    """A stage's result above this size travels as a blob. Keep it under the brokers' limit on a message."""


class ConsumerSettings(Group):
    """These govern the Kafka workers. Those about retries and crashes also apply without Kafka."""

    videos_per_core: PositiveInt = 1
    """Each stage works on this many videos at once for each of `inference.cores`. More takes more memory."""
    session_timeout_s: PositiveFloat = 20
    """The partitions of a killed worker wait this long for another.

    Less may take a starved worker for dead.
    """
    max_poll_interval_s: PositiveFloat = 300
    """This is Kafka's max.poll.interval.ms, in seconds.

    Work never delays a poll, so it bounds only a worker that hangs.
    """
    fetch_patience_s: NonNegativeFloat = 60
    """A file that is not there yet, or whose host fails, is tried this long before its video fails."""
    max_backoff_s: PositiveFloat = 10
    """The pause between two tries grows to this.

    Less recovers sooner, and presses harder on a failing server.
    """
    max_crashes: PositiveInt = 5
    """An event becomes a dead letter once it has killed this many workers that had no other job."""
    grace_s: NonNegativeFloat = 25
    """After SIGTERM, the work in flight may go on this long before it is left to another worker."""
    outbox_lease_s: PositiveFloat = 15
    """Other matchers leave alone this long what one has begun to publish. Less repeats more events."""
