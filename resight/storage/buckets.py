"""Opens and lists S3 buckets, for uploads and blobs alike."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any

from obstore.exceptions import BaseError
from obstore.store import S3Store

from resight.errors import ResightError
from resight.settings import Settings
from resight.settings.stores import StoreSettings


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


def objects_under(bucket: str, prefix: str, settings: Settings) -> Iterator[tuple[str, str]]:
    """Yield each key in the folder `prefix`, or that key itself, with a stamp that changes with its bytes."""
    try:
        store = open_bucket(f"s3://{bucket}", settings.stores, settings.fetching.timeout_s)
        if prefix and not prefix.endswith("/"):
            with suppress(FileNotFoundError):
                found = store.head(prefix)
                yield prefix, f"{found['size']}:{found['e_tag']}"
        for page in store.list(prefix or None, chunk_size=1000):
            yield from ((each["path"], f"{each['size']}:{each['e_tag']}") for each in page)
    except (BaseError, OSError, ValueError) as error:
        raise ResightError(f"cannot list s3://{bucket}/{prefix}: {first_line(error)}") from error
