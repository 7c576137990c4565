"""Keeps unfinished submissions, and their streamed bytes, in the blobs."""

import logging
import re
import secrets
from collections.abc import Generator
from contextlib import suppress
from copy import copy
from datetime import UTC, datetime
from pathlib import Path

from google.protobuf.message import DecodeError

from resight.errors import VideoError
from resight.storage.blobs import FORMAT_VERSION, Blobs
from resight.v1.upload_pb2 import Upload

logger = logging.getLogger(__name__)

SCHEME = "streamed:"
_FOLDER = f"v{FORMAT_VERSION}/inbox"
_TICKET = "[0-9a-f]{32}"
_ORPHAN_S = 3600


class Inbox:
    """A submission is known by its ticket, which cannot be guessed. Every call may raise StoreError."""

    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._read: dict[str, Upload] = {}

    def add(self, upload: Upload, file: Path | None = None) -> str:
        """Keep a request, and return its ticket. With a file, `upload` is given the URI of its bytes."""
        ticket = secrets.token_hex(16)
        if file:
            upload.uri = SCHEME + ticket
            self._blobs.write(f"{_FOLDER}/{ticket}.video", file)
        self._blobs.write(f"{_FOLDER}/{ticket}.request", upload.SerializeToString())
        return ticket

    def requests(self) -> dict[str, Upload]:
        """Return the requests by ticket, oldest first. Remove bytes that a killed writer left without one."""
        written = self._blobs.listing(_FOLDER)
        found = {}
        for path in sorted(written, key=written.__getitem__):
            ticket = Path(path).stem
            if re.fullmatch(f"{_FOLDER}/{_TICKET}.request", path):
                # A request never changes, so it is read once. Another server may have just removed it.
                if upload := self._read.get(ticket) or self._request(ticket):
                    found[ticket] = upload
            elif f"{_FOLDER}/{ticket}.request" not in written and _age_s(written[path]) > _ORPHAN_S:
                self._blobs.remove(path)
        self._read = found
        return {ticket: copy(upload) for ticket, upload in found.items()}

    def expire(self, age_s: float) -> None:
        for path, written in self._blobs.listing(_FOLDER).items():
            if _age_s(written) > age_s:
                self._blobs.remove(path)

    def remove(self, ticket: str) -> None:
        self._blobs.remove(f"{_FOLDER}/{ticket}.video")
        self._blobs.remove(f"{_FOLDER}/{ticket}.request")

    def streamed(self, uri: str) -> Generator[bytes, None, None]:
        named = re.fullmatch(f"{SCHEME}({_TICKET})", uri)
        chunks = self._blobs.chunks(f"{_FOLDER}/{named[1]}.video") if named else None
        if chunks is None:
            raise VideoError("the streamed bytes are no longer kept: stream them again")
        yield from chunks

    def _request(self, ticket: str) -> Upload | None:
        """Read a request. One that is damaged names no video to fail, so it is logged and removed."""
        if (chunks := self._blobs.chunks(f"{_FOLDER}/{ticket}.request")) is None:
            return None
        with suppress(DecodeError):
            if (upload := Upload.FromString(b"".join(chunks))).video_id:
                return upload
        logger.error("The submission %s is damaged, and is dropped. Its video must be sent again.", ticket)
        self.remove(ticket)
        return None


def _age_s(written: datetime) -> float:
    return (datetime.now(UTC) - written).total_seconds()
