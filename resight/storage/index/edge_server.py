"""The one process that has a folder's Edge shards open. It serves until no client remains.

Edge holds the GIL and admits one opener, which is why it has a process to itself.
"""

import fcntl
import socket
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from resight.storage.index.edge_shards import Shards

FLUSH_INTERVAL_S = 30
"""Edge's log grows until it is flushed, and is replayed after a crash."""


def serve(folder: Path, listener: socket.socket) -> None:
    with (folder / "open.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the process before this one may still be flushing
        shards = Shards(folder / "collections")
        try:
            last_client = _serve_until_alone(listener, shards)
        finally:
            address = Path(listener.getsockname())
            with suppress(OSError):
                address.unlink()
                address.parent.rmdir()
            listener.close()
            shards.close()
    _dismiss(last_client)


def _serve_until_alone(listener: socket.socket, shards: Shards) -> Connection:
    """Return the last client to leave, which waits to be dismissed."""
    clients: list[Connection] = []
    flushed = time.monotonic()
    while True:
        ready = wait([listener, *clients], timeout=FLUSH_INTERVAL_S)
        if listener in ready:
            clients.append(Connection(listener.accept()[0].detach()))
        for client in [client for client in clients if client in ready]:
            if not _answer(client, shards):
                clients.remove(client)
                if not clients:
                    return client
                _dismiss(client)
        if time.monotonic() - flushed >= FLUSH_INTERVAL_S:
            shards.flush()
            flushed = time.monotonic()


def _answer(client: Connection, shards: Shards) -> bool:
    """Return False if the client is leaving, or gone."""
    try:
        request = client.recv()
        if request is not None:
            client.send(_run(shards, *request))
    except (EOFError, OSError):
        return False
    return request is not None


def _run(shards: Shards, method: str, arguments: tuple[Any, ...]) -> tuple[str | None, Any]:
    try:
        return None, getattr(shards, method)(*arguments)
    except Exception as error:  # Edge raises nothing narrower
        return str(error) or repr(error), None


def _dismiss(client: Connection) -> None:
    with suppress(OSError), client:
        client.send((None, None))


if __name__ == "__main__":
    serve(Path(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])))
