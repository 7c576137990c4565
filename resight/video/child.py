"""The decoder's process. It answers each path with keyframes and strip pieces, then a summary or an error."""

import json
import os
import resource
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from types import SimpleNamespace

import cv2

from resight.errors import VideoError
from resight.video.scan import scan

ORPHAN_CHECK_INTERVAL_S = 0.25
RESERVED_BYTES = 1 << 30
"""Room for what libraries and threads map and never touch."""


def main(descriptor: str, parent_pid: str, threads: str, settings_json: str) -> None:
    # The parent has validated the settings, and importing pydantic would double the time to start.
    settings = json.loads(settings_json, object_hook=lambda fields: SimpleNamespace(**fields))
    threading.Thread(target=_exit_when_orphaned, args=[int(parent_pid)], daemon=True).start()
    _cap_allocations(settings.limits.max_memory_bytes + RESERVED_BYTES)
    cv2.setNumThreads(1)

    with Connection(int(descriptor)) as parent, suppress(EOFError, ConnectionError):
        parent.send("ready")
        while True:
            path, wants_strip = parent.recv()
            on_strip = parent.send if wants_strip else None
            try:
                parent.send(scan(path, settings, int(threads), parent.send, on_strip))
            except VideoError as error:
                parent.send(error)
            except MemoryError:
                limit = settings.limits.max_memory_bytes
                parent.send(VideoError(f"the decoder ran out of memory (max_memory_bytes is {limit:,})"))


def _exit_when_orphaned(parent_pid: int) -> None:
    while os.getppid() == parent_pid:
        time.sleep(ORPHAN_CHECK_INTERVAL_S)
    os._exit(1)


def _cap_allocations(size: int) -> None:
    """Stop a leap that is too quick for the parent's watch. macOS refuses or ignores this."""
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (size, size))


if __name__ == "__main__":
    main(*sys.argv[1:])
