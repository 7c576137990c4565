"""Opens Edge or a Qdrant server, and makes the faults of either faults of the store."""

import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast
from urllib.parse import urlsplit

from qdrant_client import QdrantClient
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from resight.errors import ResightError, StoreError
from resight.settings import Settings
from resight.storage.index.edge_client import EdgeClient


def connect(settings: Settings) -> QdrantClient:
    """Nothing is started or sent yet."""
    if not settings.index:
        return cast(QdrantClient, EdgeClient(settings.data / "index"))
    _check_url(settings.index)
    logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs every request
    stores = settings.stores
    try:
        authorities = stores.qdrant_ca_file and ssl.create_default_context(cafile=stores.qdrant_ca_file)
    except OSError as error:
        raise ResightError(f"cannot use stores.qdrant_ca_file {stores.qdrant_ca_file}: {error}") from error
    return QdrantClient(
        url=settings.index,
        api_key=stores.qdrant_api_key.get_secret_value().strip() if stores.qdrant_api_key else None,
        timeout=stores.qdrant_timeout_s,
        verify=authorities or True,
        check_compatibility=False,
        # No request holds anything to embed, and this stops the client searching each one for it.
        cloud_inference=True,
    )


@contextmanager
def store_faults() -> Iterator[None]:
    try:
        yield
    except UnexpectedResponse as error:
        answer = error.content[:300].decode(errors="replace")
        raise StoreError(f"index: the server answered {error.status_code}: {answer}") from error
    except (ApiException, QdrantException, OSError) as error:
        raise StoreError(f"index: {error}") from error


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        plain = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in url
    except ValueError:
        plain = False
    if not plain:
        raise ResightError(
            "bad setting index: write http://host:6333 or https://host:6333, "
            "and give any key as stores.qdrant_api_key"
        )
