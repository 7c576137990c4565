"""The one process that has a folder's Edge shards open. It serves until no client and no build remains.

Edge holds the GIL and admits one opener, which is why it has a process to itself.
"""

import fcntl
import os
import socket
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NoReturn

from resight.errors import VectorIndexError
from resight.storage.index.edge.engine import Engine
from resight.storage.index.edge.inventory import DisturbedError

FLUSH_INTERVAL_S = 30
"""Edge's log grows until it is flushed, and is replayed after a crash."""


def serve(folder: Path, listener: socket.socket) -> NoReturn:
    # A build can outlast the last client. Should the folder then be replaced, it must not touch the new one.
    os.chdir(folder)
    with Path("open.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the process before this one may still be flushing
        engine = Engine(Path("shards"))
        try:
            _waiting_for_the_exit = _serve_until_idle(listener, engine)
        finally:
            address = Path(listener.getsockname())
            with suppress(OSError):
                address.unlink()
                address.parent.rmdir()
            listener.close()
        engine.flush(closing=True)
        os._exit(0)  # closing a shard would throw its files out of the system's cache


def _serve_until_idle(listener: socket.socket, engine: Engine) -> list[Connection]:
    """Return the last clients to leave, which wait for as long as their connections are open."""
    clients: list[Connection] = []
    flushed = time.monotonic()
    while True:
        builders = [engine.build.connection] if engine.build else []
        ready = wait([listener, *clients, *builders], timeout=FLUSH_INTERVAL_S)
        if listener in ready:
            clients.append(Connection(listener.accept()[0].detach()))
        leaving = [client for client in clients if client in ready and not _answer(client, engine)]
        clients = [client for client in clients if client not in leaving]
        if engine.build and engine.build.connection in ready:
            engine.advance_build()
        engine.start_build()
        if not clients and not engine.build:
            return leaving
        if time.monotonic() - flushed >= FLUSH_INTERVAL_S or (leaving and not clients):
            engine.flush()
            flushed = time.monotonic()
        for client in leaving:
            client.close()


def _answer(client: Connection, engine: Engine) -> bool:
    """Return False if the client is leaving, or gone."""
    try:
        request = client.recv()
        if request is not None:
            client.send(_run(engine, *request))
    except (EOFError, OSError):
        return False
    return request is not None


def _run(engine: Engine, method: str, arguments: tuple[Any, ...]) -> tuple[VectorIndexError | None, Any]:
    try:
        return None, engine.dispatch(method, *arguments)
    except DisturbedError as error:
        # As after a kill, the call is repeated by a new process, which has none of the old files open.
        print(f"Starting again, since {error}", flush=True)
        os._exit(1)
    except VectorIndexError as error:
        return error, None
    except Exception as error:  # Edge raises nothing narrower
        return VectorIndexError(f"index: {str(error) or repr(error)}"), None


if __name__ == "__main__":
    serve(Path(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])))
