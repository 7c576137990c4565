"""Chooses between Edge and a Qdrant server."""

from typing import Any, Protocol

from resight.settings import Settings
from resight.storage.index.edge.client import EdgeClient


class Connection(Protocol):
    def call(self, method: str, *arguments: Any) -> Any:
        """Call one of the methods that `Server` and `Engine` share, in JSON. Blocks; raises StoreError."""

    def close(self) -> None: ...


def connect(settings: Settings) -> Connection:
    """Nothing is started or sent yet."""
    if not settings.index:
        return EdgeClient(settings.data / "index")
    from resight.storage.index.server import QdrantServer

    return QdrantServer.at(settings.index, settings.stores)
