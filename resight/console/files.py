"""Files that come with a form."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from flask import Request, request
from werkzeug.datastructures import FileStorage

from resight.console.services import services
from resight.errors import BusyError, RequestError

FRAMING_BYTES = 1 << 16
"""Room for the form's other fields."""


def scratch_folder() -> Path | None:
    """Where downloads lie, which the operator has made large enough."""
    if folder := services().settings.fetching.folder:
        folder.mkdir(parents=True, exist_ok=True)
    return folder


class SpoolingRequest(Request):
    def _get_file_stream(self, *_: Any, **__: Any) -> IO[bytes]:
        return TemporaryFile(dir=scratch_folder())


@contextmanager
def receiving(max_bytes: int) -> Iterator[list[FileStorage]]:
    """Read the form, and yield its files. One that is too large is refused before any of it is read."""
    request.max_content_length = max_bytes + FRAMING_BYTES
    if (request.content_length or 0) > max_bytes + FRAMING_BYTES:
        raise RequestError(f"that is too much to send at once: the limit is {max_bytes:,} bytes")
    places = services().upload_places
    if not places.acquire(blocking=False):
        raise BusyError("too many files are being sent at once (half of console.threads): try again")
    try:
        yield [file for file in request.files.getlist("file") if file.filename]
    finally:
        places.release()


def size_of(file: FileStorage) -> int:
    size = file.stream.seek(0, os.SEEK_END)
    file.stream.seek(0)
    return size


def name_of(file: FileStorage) -> str:
    return str(file.filename)
