"""Turns an upload's URI into a local file, within the configured roots and the limits on size and time.

The type of the error says what happens when a fetch fails, and consumers/policy.py acts on it:

- After a `FetchError`, the request is tried again for `consumer.fetch_patience_s`, and then it fails.
- After a `VideoError`, it fails at once.
- A `StoreError` is resight's own fault, so the request does not fail.

`revisions.fail` records the failure. A new video then awaits review, and one that is already in keeps its
earlier results.
"""

import fcntl
import logging
import os
import ssl
import tempfile
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote

from obstore.exceptions import BaseError

from resight.errors import ResightError, StoreError, VideoError
from resight.settings import Settings
from resight.storage import files
from resight.storage.blobs import Blobs
from resight.storage.buckets import check_key, first_line, open_bucket
from resight.videos import inbox, uris
from resight.videos.uris import Remote, locate, without_secrets

Chunks = Generator[bytes, None, None]

MAX_REDIRECTS = 5
STALL_S = 30
"""The seconds for which a host may stay silent."""
_PREFIX = "resight-upload-"


class FetchError(ResightError):
    """The upload's file is not there yet, or its host is failing. Trying again may help."""


class FileGoneError(ResightError):
    """The URI no longer leads to any file, so nothing suggests that it has other bytes than it had."""


class MissingFileError(FileGoneError, FetchError):
    """No file is at the URI, though one may come."""


class DeadLinkError(FileGoneError, VideoError):
    """The host has withdrawn the URL, as when its signature has expired."""


_ERRORS_BY_STATUS: dict[int, type[ResightError]] = {
    HTTPStatus.NOT_FOUND: MissingFileError,
    **dict.fromkeys((HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.GONE), DeadLinkError),
    **dict.fromkeys((HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS), FetchError),
}


@contextmanager
def fetch(uri: str, settings: Settings) -> Iterator[Path]:
    """Yield the file itself, or a download that is removed when the block ends. Blocks.

    Raises VideoError if the URI or the file is at fault, FetchError if a later try may succeed, and
    StoreError if there is no room for the download.
    """
    if uri.startswith(inbox.SCHEME):
        with saved(inbox.Inbox(Blobs.open(settings)).streamed(uri), settings) as path:
            yield path
        return
    place = uris.locate(uri, settings.upload_roots)
    if isinstance(place, Path):
        _require_present(place)
        yield place
    else:
        source = _from_bucket if place.scheme == "s3" else _from_host
        with saved(source(uri, settings), settings) as path:
            yield path


def probe(root: Remote, settings: Settings) -> str:
    """Ask a root's server for something, and say how that went. Raises ResightError if it went badly."""
    import httpx

    limits, folder = settings.fetching, "/".join(root.parts)
    try:
        if root.scheme == "s3":
            bucket = open_bucket(f"s3://{root.host}", settings.stores, STALL_S)
            next(bucket.list(folder, chunk_size=1), None)
            return "the bucket can be listed"
        url = httpx.URL(scheme="https", host=root.host, port=root.port, path=f"/{quote(folder)}")
        httpx.head(url, verify=_authorities(limits.ca_file), timeout=STALL_S)
    except (BaseError, OSError, httpx.HTTPError) as error:
        raise ResightError(first_line(error) or type(error).__name__) from error
    return "the host answers, with a certificate that is trusted"


@contextmanager
def saved(chunks: Chunks, settings: Settings) -> Iterator[Path]:
    """Write a download to a temporary file, which stays locked for as long as it is in use."""
    folder = settings.fetching.folder or Path(tempfile.gettempdir())
    with _disk_faults(folder):
        folder.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(folder)
        file = tempfile.NamedTemporaryFile(prefix=_PREFIX, dir=folder, delete=False)  # noqa: SIM115
    with file, ExitStack() as before_unlocking:
        before_unlocking.callback(os.unlink, file.name)
        with _disk_faults(folder), closing(chunks):
            fcntl.flock(file, fcntl.LOCK_EX)
            timeout_s = settings.fetching.timeout_s
            deadline = time.monotonic() + timeout_s
            for chunk in chunks:
                files.check_size(file.tell() + len(chunk), settings.video.limits.max_bytes)
                if time.monotonic() > deadline:
                    raise FetchError(f"the download took more than {timeout_s:g} s (fetching.timeout_s)")
                file.write(chunk)
            file.flush()
        yield Path(file.name)


def _require_present(path: Path) -> None:
    try:
        path.stat()
    except FileNotFoundError:
        raise MissingFileError(f"there is no file at {path.as_uri()}") from None
    except OSError as error:
        raise VideoError(f"the file cannot be read: {error.strerror}") from error


def _from_bucket(uri: str, settings: Settings) -> Chunks:
    bucket, _, key = uri[len("s3://") :].partition("/")
    check_key(key)
    try:
        found = open_bucket(f"s3://{bucket}", settings.stores, settings.fetching.timeout_s).get(key)
        files.check_size(found.meta["size"], settings.video.limits.max_bytes)
        yield from map(bytes, found.stream(min_chunk_size=1 << 20))
    except FileNotFoundError:
        raise MissingFileError(f"there is no file at {without_secrets(uri)}") from None
    except (BaseError, OSError) as error:
        cause = "the bucket refused or failed" if "?" in key else first_line(error)
        raise FetchError(f"{without_secrets(uri)} could not be fetched: {cause}") from None


def _from_host(uri: str, settings: Settings) -> Chunks:
    import httpx

    for name in ("httpx", "httpcore"):  # they log whole URLs, signatures included
        logging.getLogger(name).setLevel(logging.WARNING)
    limits, shown = settings.fetching, without_secrets(uri)
    try:
        with httpx.Client(verify=_authorities(limits.ca_file), timeout=STALL_S) as client:
            for _ in range(MAX_REDIRECTS + 1):
                with client.stream("GET", uri, headers={"Accept-Encoding": "identity"}) as response:
                    if response.next_request is None:
                        _check_status(response.status_code, shown)
                        size = int(response.headers.get("Content-Length", 0))
                        files.check_size(size, settings.video.limits.max_bytes)
                        yield from response.iter_bytes()
                        return
                    uri = str(response.next_request.url)
                try:
                    locate(uri, settings.upload_roots)
                except VideoError as error:
                    raise VideoError(f"{shown} redirects, and {error}") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        # Only the messages about connections are sure to quote no URL.
        cause = f" ({error})" if isinstance(error, httpx.NetworkError) else ""
        raise FetchError(f"{shown} could not be fetched: {type(error).__name__}{cause}") from None
    raise VideoError(f"{shown} redirects more than {MAX_REDIRECTS} times")


def _remove_abandoned(folder: Path) -> None:
    """Clear up after killed workers. An empty file may be one that is about to be locked."""
    for path in folder.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if path.stat().st_size:
                with path.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    path.unlink()


def _authorities(ca_file: Path | None) -> ssl.SSLContext | bool:
    try:
        return ssl.create_default_context(cafile=ca_file) if ca_file else True
    except OSError as error:
        raise ResightError(f"cannot use fetching.ca_file {ca_file}: {error}") from error


def _check_status(status: int, shown: str) -> None:
    if status != HTTPStatus.OK:
        otherwise = FetchError if status >= HTTPStatus.INTERNAL_SERVER_ERROR else VideoError
        raise _ERRORS_BY_STATUS.get(status, otherwise)(f"{shown} answered with HTTP status {status}")


@contextmanager
def _disk_faults(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"cannot keep a download in {folder}: {error.strerror}") from error
