"""Opens and lists S3 buckets, for uploads and blobs alike."""

import os
import re
import ssl
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from itertools import chain
from typing import Any

from obstore.store import S3Store

from resight.errors import ResightError, VideoError
from resight.settings import Settings
from resight.settings.stores import StoreSettings

RETRIES = 2
"""Callers retry for longer, and count and log it."""


def open_bucket(url: str, settings: StoreSettings, timeout_s: float) -> S3Store:
    """Open `s3://bucket` or a prefix in it. Nothing is sent yet. The timeout covers a whole body."""
    if not (named := re.fullmatch(r"s3://([\w.-]+)(/.*)?", url)):
        raise ResightError("a bucket is written s3://bucket/prefix, and its keys go in the settings")
    return S3Store.from_url(
        url,
        config=_config(named[1], settings),
        # Only an endpoint that the operator typed with http: is reached without TLS.
        client_options={"allow_http": True, "timeout": timedelta(seconds=timeout_s)},
        retry_config={"max_retries": RETRIES},
    )


def first_line(error: Exception) -> str:
    """obstore follows its message with a dump of the Rust error."""
    return str(error).partition("\n")[0]


def objects_under(bucket: str, prefix: str, settings: Settings) -> Iterator[tuple[str, str]]:
    """Yield each key in the folder `prefix`, or that key itself, with a stamp that changes with its bytes.

    botocore lists them, since obstore fails a whole page for one key that is no plain path, such as `a//b`.
    """
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        with closing(_lister(bucket, settings)) as client:
            found = []
            if prefix and not prefix.endswith("/"):
                first = client.list_objects_v2(Bucket=bucket, Prefix=prefix, MaxKeys=1).get("Contents", ())
                found = [each for each in first if each["Key"] == prefix]
            folder = prefix and f"{prefix.removesuffix('/')}/"
            pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=folder)
            for each in chain(found, (each for page in pages for each in page.get("Contents", ()))):
                if not each["Key"].endswith("/"):  # some programs mark a folder with such a key
                    yield each["Key"], f"{each['Size']}:{each.get('ETag')}"
    except (BotoCoreError, ClientError, OSError, ValueError) as error:
        raise ResightError(f"cannot list s3://{bucket}/{prefix}: {first_line(error)}") from error


def check_key(key: str) -> None:
    """Raise VideoError unless the object of this key can be fetched."""
    if "" in key.split("/"):
        raise VideoError("its key has an empty part, as in a//b: copy the file to a key that has none")


def _lister(bucket: str, settings: Settings) -> Any:
    """Make a botocore client that goes where obstore's would, which reads a few more variables."""
    from botocore import UNSIGNED
    from botocore.config import Config
    from botocore.session import Session

    given, variable = _config(bucket, settings.stores), os.environ.get
    is_public = variable("AWS_SKIP_SIGNATURE", "").lower() in ("1", "true")
    return Session().create_client(
        "s3",
        endpoint_url=given.get("endpoint") or variable("AWS_ENDPOINT"),
        region_name=given.get("region") or variable("AWS_REGION"),
        aws_access_key_id=given.get("access_key_id"),
        aws_secret_access_key=given.get("secret_access_key"),
        verify=variable("SSL_CERT_FILE") or ssl.get_default_verify_paths().cafile,
        config=Config(signature_version=UNSIGNED if is_public else None, retries={"max_attempts": RETRIES}),
    )


def _config(bucket: str, settings: StoreSettings) -> Any:
    secret = settings.s3_secret_access_key
    given = {
        "endpoint": settings.s3_endpoint,
        "region": settings.s3_bucket_regions.get(bucket, settings.s3_region),
        "access_key_id": settings.s3_access_key_id,
        "secret_access_key": secret and secret.get_secret_value(),
    }
    return {name: value for name, value in given.items() if value}
