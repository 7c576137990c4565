"""S3 buckets, for uploads and blobs alike."""

import re
from datetime import timedelta
from typing import Any

from obstore.store import S3Store

from resight.errors import ResightError
from resight.settings.service import StoreSettings


def open_bucket(url: str, settings: StoreSettings, timeout_s: float = 120) -> S3Store:
    """Open `s3://bucket` or a prefix in it. Nothing is sent yet."""
    if not re.fullmatch(r"s3://[\w.-]+(/.*)?", url):
        raise ResightError("a bucket is written s3://bucket/prefix, and its keys go in the settings")
    secret = settings.s3_secret_access_key
    given = {
        "endpoint": settings.s3_endpoint,
        "region": settings.s3_region,
        "access_key_id": settings.s3_access_key_id,
        "secret_access_key": secret and secret.get_secret_value(),
    }
    config: Any = {name: value for name, value in given.items() if value}
    return S3Store.from_url(
        url,
        config=config,
        # Only an endpoint that the operator typed with http: is reached without TLS.
        client_options={"allow_http": True, "timeout": timedelta(seconds=timeout_s)},
        # Callers retry for longer, and count and log it.
        retry_config={"max_retries": 2},
    )


def first_line(error: Exception) -> str:
    """obstore follows its message with a dump of the Rust error."""
    return str(error).partition("\n")[0]
