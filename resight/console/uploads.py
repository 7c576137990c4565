"""Receives the files that come with a form. Each is taken or refused alone, and the reply says which."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Generic, TypeVar

from flask import Flask, Request, Response, current_app, request
from werkzeug.datastructures import FileStorage

from resight.console import replies, services
from resight.errors import BusyError, RequestError, ResightError

FRAMING_BYTES = 1 << 16
"""This leaves room for the form's other fields."""
_Result = TypeVar("_Result")


def limit_uploads(app: Flask, at_once: int) -> None:
    """Bound the uploads in flight, since each holds a thread while it lasts and pages need some."""
    app.extensions["upload_slots"] = threading.Semaphore(at_once)


def scratch_folder() -> Path | None:
    """Return the folder for downloads, which the operator has made large enough."""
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
    slots = current_app.extensions["upload_slots"]
    if not slots.acquire(blocking=False):
        raise BusyError("too many files are being sent at once (half of console.threads): try again")
    try:
        yield [file for file in request.files.getlist("file") if file.filename]
    finally:
        slots.release()


def size_of(file: FileStorage) -> int:
    size = file.stream.seek(0, os.SEEK_END)
    file.stream.seek(0)
    return size


def name_of(file: FileStorage) -> str:
    return str(file.filename)


@dataclass
class Batch(Generic[_Result]):
    files: Sequence[FileStorage]
    taken: dict[int, _Result] = field(default_factory=dict)
    """Both results and refusals go by each file's number in the form."""
    refused: dict[int, tuple[HTTPStatus, str]] = field(default_factory=dict)

    def reply(self, url: str, said: str) -> Response:
        """Go on to a page or, if a file was refused, stay on the form, which then keeps only such files."""
        if not self.refused:
            return replies.done(url, said)
        status, cause = next(iter(self.refused.values()))
        if len(self.files) == 1:
            return replies.refuse(status, cause)
        lines = [f"Refused {name_of(self.files[number])}: {why}" for number, (_, why) in self.refused.items()]
        if not self.taken:
            return replies.refuse(status, "\n".join(["No file was taken.", *lines]))
        names = ", ".join(name_of(self.files[number]) for number in self.taken)
        told = "\n".join([said, f"Taken: {names}", *lines])
        return replies.refuse(HTTPStatus.MULTI_STATUS, told, taken=list(self.taken))


def take_each(files: Sequence[FileStorage], take: Callable[[FileStorage], _Result]) -> Batch[_Result]:
    batch = Batch[_Result](files)
    for number, file in enumerate(files):
        try:
            batch.taken[number] = take(file)
        except ResightError as error:
            batch.refused[number] = replies.explain(error)
    return batch
