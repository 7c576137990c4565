"""Brings parts into the system's cache in order, which a disk does far faster than queries would."""

import threading
from contextlib import suppress
from pathlib import Path

WALKED = ("vector_index*/*", "quantized.data")
"""The files that queries jump about in."""
DELAY_S = 2
"""A command that asks one question has left by then."""


def read_ahead(folder: Path) -> None:
    block = bytearray(8 << 20)
    for pattern in WALKED:
        with suppress(OSError):  # a build may replace a part meanwhile
            for path in folder.rglob(pattern):
                with path.open("rb", buffering=0) as file:
                    while file.readinto(block):
                        pass


def read_ahead_soon(folder: Path) -> None:
    reader = threading.Timer(DELAY_S, read_ahead, [folder])
    reader.daemon = True
    reader.start()
