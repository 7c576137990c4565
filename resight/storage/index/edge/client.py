"""Finds the Edge process of a folder, or starts it, and carries calls to it."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from resight.children import IMPORT_PATH
from resight.errors import VectorIndexError
from resight.storage.index.backend import (
    Conditions,
    IndexBackend,
    Json,
    Point,
    Query,
    ScoredPoint,
    StoredPoint,
    Vector,
)

ATTEMPTS = 3
"""A call may reach a process that is just leaving, or was killed. Every call is safe to repeat."""
SOCKET_LINK = "socket"
SOCKETS = "/tmp"
"""A socket's path holds about 100 bytes, which rules out the data folder and some TMPDIRs."""


class _Link(NamedTuple):
    connection: Connection
    address: Path


class EdgeClient(IndexBackend):
    """Threads may share a client. The process lives for as long as any client of it is open.

    Each call in flight has a connection to itself, so a lookup never waits for a thread of low priority.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._changed = threading.Condition()
        self._idle: list[_Link] = []
        self._calls = 0
        self._closed = False

    def names(self) -> list[str]:
        return list(self._send("names"))

    def exists(self, name: str) -> bool:
        return bool(self._send("exists", name))

    def create(self, name: str, config: Json) -> None:
        self._send("create", name, config)

    def drop(self, name: str) -> None:
        self._send("drop", name)

    def index_field(self, name: str, field: str, schema: Json) -> None:
        self._send("index_field", name, field, schema)

    def upsert(self, name: str, points: Sequence[Point]) -> None:
        self._send("upsert", name, points)

    def delete(self, name: str, where: Conditions) -> None:
        self._send("delete", name, where)

    def query(self, name: str, queries: Sequence[Query], ef_search: int) -> list[list[ScoredPoint]]:
        return list(self._send("query", name, queries, ef_search))

    def vectors(self, name: str, ids: Sequence[str]) -> dict[str, Vector]:
        return dict(self._send("vectors", name, ids))

    def present(self, name: str, ids: Sequence[str]) -> list[str]:
        return list(self._send("present", name, ids))

    def count(self, name: str) -> int:
        return int(self._send("count", name))

    def scroll(self, name: str, limit: int, start: str | None) -> list[StoredPoint]:
        return list(self._send("scroll", name, limit, start))

    def compact(self, name: str) -> None:
        self._send("compact", name)

    def is_indexing(self) -> bool:
        return bool(self._send("is_indexing"))

    def close(self) -> None:
        """The last client blocks until the process lets go of the folder, unless that is building."""
        with self._changed:
            self._closed = True
            self._changed.wait_for(lambda: not self._calls)
            while self._idle:
                with suppress(EOFError, OSError), self._idle.pop().connection as connection:
                    _exchange(connection, None)

    def _send(self, method: str, *arguments: Any) -> Any:
        """Call a method of `Engine` in the Edge process. Blocks until it answers."""
        with self._changed:
            if self._closed:
                raise VectorIndexError("index: it is closed")
            self._calls += 1
        try:
            for _ in range(ATTEMPTS):
                link = self._take_link()
                with suppress(EOFError, OSError):
                    fault, answer = _exchange(link.connection, (method, arguments))
                    break
                self._drop_idle_links(link.address)
            else:
                raise VectorIndexError(f"index: its process keeps ending; see {self._folder / 'log'}")
            with self._changed:
                self._idle.append(link)
        finally:
            with self._changed:
                self._calls -= 1
                self._changed.notify_all()
        if fault:
            raise fault
        return answer

    def _take_link(self) -> _Link:
        with self._changed:
            link = self._idle.pop() if self._idle else None
        if link and link.address == _address_in(self._folder):
            return link
        if link:  # the folder was removed or replaced under its process
            link.connection.close()
            self._drop_idle_links(link.address)
        return _connect_or_start(self._folder)

    def _drop_idle_links(self, address: Path) -> None:
        """Close the links to one process. Another thread's link to its successor keeps that one alive."""
        with self._changed:
            for link in [each for each in self._idle if each.address == address]:
                self._idle.remove(link)
                link.connection.close()


def _exchange(connection: Connection, request: object) -> Any:
    try:
        connection.send(request)
        return connection.recv()
    except BaseException:
        connection.close()  # after Ctrl-C too, or the next call would read this one's answer
        raise


def _connect_or_start(folder: Path) -> _Link:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "start.lock"):
        with suppress(FileNotFoundError, ConnectionRefusedError):
            if address := _address_in(folder):
                return _Link(_connect(address), address)
        return _start(folder)


def _address_in(folder: Path) -> Path | None:
    """A copy of a folder that is in use has a link too, which leads to the original's process."""
    try:
        address = (folder / SOCKET_LINK).readlink()
        return address if address.name == _socket_name(folder) else None
    except OSError:
        return None


def _socket_name(folder: Path) -> str:
    status = folder.stat()
    return f"index-{status.st_dev}-{status.st_ino}"


def _connect(address: Path) -> Connection:
    # Answers are unpickled, and anyone may reuse the name of a temporary folder that is gone.
    if address.parent.lstat().st_uid != os.getuid():
        raise VectorIndexError(f"index: its process belongs to another user ({address})")
    try:
        return Client(str(address), "AF_UNIX")
    except ConnectionRefusedError:
        with suppress(OSError):  # left by a process that was killed
            address.unlink()
            address.parent.rmdir()
        raise


def _start(folder: Path) -> _Link:
    """Listen first and hand the socket over, so that no client has to wait and look again."""
    address = Path(tempfile.mkdtemp(prefix="resight-", dir=SOCKETS), _socket_name(folder))
    link = folder / SOCKET_LINK
    with socket.socket(socket.AF_UNIX) as listener, (folder / "log").open("ab") as log:
        listener.bind(str(address))
        listener.listen()
        link.unlink(missing_ok=True)
        link.symlink_to(address)
        connection = _connect(address)
        process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "resight.storage.index.edge.process",
                folder,
                str(listener.fileno()),
            ],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[listener.fileno()],
            process_group=0,  # in a session of its own, its builds would not give way to this one's lookups
            env=os.environ | IMPORT_PATH | {"OPENBLAS_NUM_THREADS": "1"},  # its idle threads would spin
        )
    threading.Thread(target=process.wait, name="reap-index", daemon=True).start()
    return _Link(connection, address)
