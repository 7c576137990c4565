"""Settings of the API, of retention, of fetching uploads, and of the stores' servers."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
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


Tokens = Annotated[
    tuple[Annotated[SecretStr, AfterValidator(_check_token)], ...], NoDecode, BeforeValidator(_split)
]


class ApiSettings(Group):
    host: str = "127.0.0.1"
    """The address that `serve` listens on. Any but loopback needs a token."""
    port: int = Field(default=50051, ge=0, le=65535)
    """0 takes a free one."""
    read_tokens: Tokens = ()
    """Each may look things up. A variable lists tokens with commas, so that old and new can overlap."""
    moderate_tokens: Tokens = ()
    """Each may moderate."""
    admin_tokens: Tokens = ()
    """Each may submit and delete videos. No right implies another: list a token under each that it has."""
    tls_certificate: Path | None = None
    """The server's chain of certificates, in PEM."""
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    """If set, every client must show a certificate that one of these authorities signed."""
    threads: int = Field(default=16, ge=2)
    """Calls that are answered at once. Streamed uploads may take half of them."""
    waiting_calls: PositiveInt = 1024
    """Calls that may be in progress or wait for a thread. More rides out bursts, and answers them later."""
    max_request_bytes: int = Field(default=16 << 20, ge=1 << 20, le=1 << 30)
    """Of one message. More admits larger pictures to search for, and each thread may hold as much."""
    queue: PositiveInt = 1000
    """With no Kafka, the submissions that may be unfinished. Streamed ones wait in the blobs."""
    keep_streamed_s: PositiveFloat = 7 * 24 * 3600
    """With Kafka, how long streamed bytes wait for a worker. Match it to the uploads topic's retention."""
    drain_s: NonNegativeFloat = 25
    """After SIGTERM, how long calls and videos in hand have to finish. The rest resume at the next start."""

    @model_validator(mode="after")
    def _check_tls(self) -> Self:
        given = (self.tls_certificate, self.tls_key, self.tls_client_ca)
        if any(given) and not (self.tls_certificate and self.tls_key):
            raise ValueError("TLS needs both tls_certificate and tls_key")
        return self


class RetentionSettings(Group):
    days: float | None = Field(default=None, gt=0, le=MAX_RETENTION_DAYS)
    """The age, from its arrival, at which a video is erased. By default none ever is."""
    interval_s: PositiveFloat = 600
    """Between two looks for such videos, and so how long one may outstay its time."""


class FetchingSettings(Group):
    timeout_s: PositiveFloat = 900
    """The longest that one download may take. More admits slower hosts, and holds a worker longer."""
    stall_s: PositiveFloat = 30
    """How long a host may stay silent."""
    redirects: NonNegativeInt = 5
    """The most redirects that are followed. Each must stay under the roots."""
    ca_file: Path | None = None
    """The authorities that https: hosts are checked against, in PEM, in place of the public ones."""
    folder: Path | None = None
    """Where downloads lie while they are decoded. By default the system's temporary folder."""


class ConsoleSettings(Group):
    enabled: bool = True
    """Whether `serve` serves it."""
    port: Annotated[int, Field(ge=0, le=65535)] | None = None
    """By default the first that is free from 8470 up. 0 takes any free one."""
    names: tuple[str, ...] = ()
    """The host names that browsers reach it by, besides loopback's. They count once tokens are needed.

    If there are none, a console that listens beyond loopback answers to any name.
    """
    threads: int = Field(default=16, ge=4)
    """Requests that are answered at once. Uploads may take half of them."""
    stall_s: PositiveFloat = 30
    """How long a browser may stay silent while it sends. More suits poor lines, and holds a thread longer."""


class MatchingSettings(Group):
    candidates: PositiveInt = 50
    """Neighbours asked of the index for each major object. More finds more of a common object, slower."""
    places_a_group: PositiveInt = 20
    """The most of those that one group of copies may take. Fewer leaves more for other footage."""
    most_neighbours: PositiveInt = 4000
    """How far the index is searched past such copies, and past videos that an answer may not name."""
    matches_per_video: PositiveInt = 500
    """The most matches that a video records when it arrives. It bounds the catalog's growth."""


class PipelineSettings(Group):
    videos_per_core: PositiveInt = 2
    """Videos in hand at once, for each of `inference.cores`. More leaves fewer gaps, and takes memory."""


class MonitoringSettings(Group):
    host: str = "127.0.0.1"
    """Where /metrics, /livez and /readyz are served. They hold no ids, and ask for no token."""
    port: Annotated[int, Field(ge=0, le=65535)] | None = None
    """By default the first that is free from 9464 up, so that workers can share a machine."""
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
