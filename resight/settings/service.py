"""Settings of a running service: its API, console, pipeline, downloads, retention and monitoring."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    model_validator,
)
from pydantic_settings import NoDecode

from resight.settings.base import Group

MAX_RETENTION_DAYS = 36_500


def _split(tokens: Any) -> Any:
    return tokens.replace(",", " ").split() if isinstance(tokens, str) else tokens


def _check_token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]{16,}", token.get_secret_value()):
        raise ValueError("a token needs 16 or more ASCII characters and no space: try openssl rand -hex 24")
    return token


TokenList = Annotated[
    tuple[Annotated[SecretStr, AfterValidator(_check_token)], ...], NoDecode, BeforeValidator(_split)
]


class ApiSettings(Group):
    """These say where `resight serve` listens, whom it admits and how much it takes on."""

    host: str = "127.0.0.1"
    """The API and the console listen on this address. Any address but loopback needs a token."""
    port: int = Field(default=50051, ge=0, le=65535)
    """The API listens on this port, and 0 takes a free one."""
    read_tokens: TokenList = ()
    """These tokens may look things up.

    A variable lists tokens with commas, so that an old and a new one can overlap.
    """
    moderate_tokens: TokenList = ()
    """These tokens may moderate."""
    admin_tokens: TokenList = ()
    """These tokens may submit and delete videos.

    No right implies another, so list a token under each right that it has.
    """
    tls_certificate: Path | None = None
    """This PEM file holds the server's chain of certificates, and naming it turns TLS on."""
    tls_key: Path | None = None
    """This PEM file holds the key of the server's certificate."""
    tls_client_ca: Path | None = None
    """Every client must show a certificate that an authority in this PEM file has signed."""
    threads: int = Field(default=16, ge=2)
    """The API answers this many calls at once. Streamed uploads may take half of them."""
    waiting_calls: PositiveInt = 1024
    """This many calls may be in progress or wait for a thread.

    More absorbs longer bursts, and answers them later.
    """
    max_request_bytes: int = Field(default=16 << 20, ge=1 << 20, le=1 << 30)
    """One message may be this large.

    More admits larger pictures to search for, and each thread may hold as much.
    """
    queue: PositiveInt = 1000
    """Without Kafka, this many submissions may be unfinished.

    More refuses fewer, and lets more streamed files wait in the blobs.
    """
    keep_streamed_s: PositiveFloat = 7 * 24 * 3600
    """With Kafka, streamed bytes wait this long for a worker.

    Match it to the retention of the uploads topic.
    """
    drain_s: NonNegativeFloat = 25
    """After SIGTERM, the calls and videos in flight have this long to finish.

    The remaining videos resume at the next start.
    """

    @model_validator(mode="after")
    def _check_tls(self) -> Self:
        given = (self.tls_certificate, self.tls_key, self.tls_client_ca)
        if any(given) and not (self.tls_certificate and self.tls_key):
            raise ValueError("TLS needs both tls_certificate and tls_key")
        return self


class RetentionSettings(Group):
    """These say when old videos are erased."""

    days: float | None = Field(default=None, gt=0, le=MAX_RETENTION_DAYS)
    """A video is erased this many days after it arrived. By default no video ever is."""
    interval_s: PositiveFloat = 600
    """A service looks for expired videos this often, so one may stay this much too long."""


class FetchingSettings(Group):
    """These govern the download of uploads from buckets and web servers."""

    timeout_s: PositiveFloat = 900
    """One download may take this long. More admits slower hosts, and holds a worker longer."""
    ca_file: Path | None = None
    """The authorities in this PEM file vouch for https: hosts, in place of the public ones."""
    folder: Path | None = None
    """Downloads lie in this folder while they are decoded. By default it is the system's temporary folder."""


class ConsoleSettings(Group):
    """These govern the web console, whose address, certificate and tokens are those of `api`."""

    enabled: bool = True
    """`resight serve` serves the console unless this is false."""
    port: Annotated[int, Field(ge=0, le=65535)] | None = None
    """The console listens on this port, and 0 takes a free one.

    By default it is the first that is free from 8470 up.
    """
    names: tuple[str, ...] = ()
    """Browsers reach the console by these host names, besides those of loopback.

    They count once tokens are needed. If there are none, a console that listens beyond loopback answers to
    any name.
    """
    threads: int = Field(default=16, ge=4)
    """The console answers this many requests at once. Uploads may take half of them."""
    stall_s: PositiveFloat = 30
    """A browser may stay silent this long while it sends.

    More suits poor connections, and holds a thread longer.
    """


class PipelineSettings(Group):
    """These govern the in-process runner, which does the work when there is no Kafka."""

    videos_per_core: PositiveInt = 2
    """This many videos are in flight for each of `inference.cores`.

    More keeps the cores busier, and takes more memory.
    """


class MonitoringSettings(Group):
    """These govern a service's metrics, health probes and logs."""

    host: str = "127.0.0.1"
    """/metrics, /livez and /readyz are served on this address. They hold no ids, and ask for no token."""
    port: Annotated[int, Field(ge=0, le=65535)] | None = None
    """The metrics and probes are served on this port.

    By default it is the first that is free from 9464 up, so that workers can share a machine.
    """
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    """A service logs messages of this level and above. DEBUG adds those of the Kafka client."""
