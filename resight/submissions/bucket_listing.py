"""Lists a bucket of uploads."""

from collections.abc import Iterator
from contextlib import suppress

from obstore.exceptions import BaseError

from resight.errors import ResightError
from resight.settings import Settings
from resight.storage.buckets import first_line, open_bucket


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
