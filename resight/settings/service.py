"""Settings of the API, of fetching uploads, and of the stores' servers."""

from pathlib import Path

from pydantic import NonNegativeInt, PositiveFloat, SecretStr

from resight.settings.base import Group


class ApiSettings(Group):
    pass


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
