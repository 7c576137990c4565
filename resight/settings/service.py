"""Settings of the API, of retention, of fetching uploads, and of the stores' servers."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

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
from resight.settings.indexing import IndexingSettings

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


class StoreSettings(Group):
    s3_endpoint: str | None = None
    """The URL of an S3 server other than Amazon's. What is not set here comes from the AWS_* variables."""
    s3_region: str | None = None
    s3_access_key_id: str | None = None
    s3_secret_access_key: SecretStr | None = None

    qdrant_api_key: SecretStr | None = None
    qdrant_ca_file: Path | None = None
    """The authorities that an https: server is checked against, in PEM, in place of the public ones."""
    qdrant_timeout_s: PositiveInt = 60
    qdrant_prefix: str = Field(default="resight", pattern=r"^[A-Za-z0-9_-]+$")
    """Leads each collection's name. Installations that share a server need one each."""
    qdrant_shards: PositiveInt | None = None
    """Of each new collection. By default the server chooses."""
    qdrant_replicas: PositiveInt = 1
    qdrant_write_consistency: PositiveInt | None = None
    """Replicas that must confirm a write, by default all. Fewer outlasts a lost node, and can miss pairs."""
    indexing: IndexingSettings = IndexingSettings()

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if (self.qdrant_write_consistency or 1) > self.qdrant_replicas:
            raise ValueError("qdrant_write_consistency cannot exceed qdrant_replicas")
        return self
