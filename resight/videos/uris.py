"""Decides whether a URI lies under a root that uploads may name, and keeps its signature secret.

A signed URL is stored apart from all that is shown or published, until its video no longer needs it.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from sqlalchemy import ColumnElement, Connection, select

from resight.errors import ResightError, VideoError
from resight.storage import files
from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.schema import signed_uris
from resight.v1.upload_pb2 import Upload


@dataclass(frozen=True, slots=True)
class Remote:
    """A place in a bucket or on a host."""

    scheme: str
    host: str
    port: int | None
    parts: tuple[str, ...]

    def is_under(self, root: "Remote") -> bool:
        same_server = (self.scheme, self.host, self.port) == (root.scheme, root.host, root.port)
        return same_server and self.parts[: len(root.parts)] == root.parts


def locate(uri: str, roots: Sequence[str]) -> Path | Remote:
    """Return where a URI leads, with links followed. Raise VideoError unless that is under a root."""
    try:
        place = _parse(uri)
    except ValueError as error:
        raise VideoError(f"the URI {without_secrets(uri)} is refused: {error}") from None
    for root in map(parse_root, roots):
        if isinstance(place, Path) and isinstance(root, Path) and place.is_relative_to(root):
            return place
        if isinstance(place, Remote) and isinstance(root, Remote) and place.is_under(root):
            return place
    hint = "" if roots else ": RESIGHT_UPLOAD_ROOTS lists none"
    raise VideoError(f"the URI {without_secrets(uri)} leads outside the upload roots{hint}")


def parse_root(root: str) -> Path | Remote:
    try:
        return _parse(Path(root).as_uri() if root.startswith("/") else root)
    except ValueError as error:
        raise ResightError(f"bad upload root {without_secrets(root)}: {error}") from None


def without_secrets(uri: str) -> str:
    """Return a URI that may be shown, logged or published: without user, password, query or fragment."""
    # In the name of a file or a key, a bare ? or # is no more than a character.
    query = r"\?.*=.*" if uri.lower().startswith(("file:", "s3:")) else r"[?#].*"
    return re.sub(r"^([^/]*//)[^/]*@", r"\1", re.sub(query, "", uri, flags=re.DOTALL))


def put_signed_aside(catalog: Catalog, upload: Upload) -> Upload:
    """Return a copy of the request that is safe to pass on. `uri_to_fetch` gives the rest back."""
    safe = Upload()
    safe.CopyFrom(upload)
    safe.uri = without_secrets(upload.uri)
    if safe.uri != upload.uri and not upload.delete:
        row = {"video_id": upload.video_id, "revision": upload.revision, "uri": upload.uri}
        with catalog.writing() as connection:
            connection.execute(signed_uris.delete().where(_of(upload)))
            connection.execute(insert_new(connection, signed_uris), row)
    return safe


def uri_to_fetch(catalog: Catalog, upload: Upload) -> str:
    """Return the whole URI of a request that `put_signed_aside` has returned."""
    with catalog.reading() as connection:
        signed: str = connection.scalar(select(signed_uris.c.uri).where(_of(upload))) or ""
    return signed if without_secrets(signed) == upload.uri else upload.uri


def forget_signed(connection: Connection, video_id: str, up_to_revision: int) -> None:
    spent = signed_uris.c.video_id == video_id, signed_uris.c.revision <= up_to_revision
    connection.execute(signed_uris.delete().where(*spent))


def _parse(uri: str) -> Path | Remote:
    """Parse a URI, or raise a ValueError whose message repeats nothing of it."""
    if re.search(r"[\x00-\x1f]|%00", uri):
        raise ValueError("it holds a control character")
    match uri.partition(":")[0].lower():
        case "file":
            try:
                return Path(os.path.realpath(files.path_of(uri)))
            except VideoError:
                raise ValueError("a file: URI is written file:///absolute/path") from None
        case "s3":
            # Keys are literal, as the AWS command line takes them.
            if not (named := re.fullmatch(r"(?i:s3)://([\w.-]+)(/.*)?", uri, flags=re.ASCII)):
                raise ValueError("an s3: URI is written s3://bucket/key")
            return Remote("s3", named[1], None, _parts(named[2] or ""))
        case "https":
            return _parse_https(uri)
    raise ValueError("it must begin with file:, s3: or https:")


def _parse_https(uri: str) -> Remote:
    import httpx  # the parser of the client that will fetch it, so that the two cannot disagree

    try:
        url = httpx.URL(uri)
    except (httpx.InvalidURL, UnicodeError):
        raise ValueError("it is not a valid URL") from None
    if url.userinfo:
        raise ValueError("it holds a user name or password")
    if not url.raw_host:
        raise ValueError("it names no host")
    path = url.raw_path.partition(b"?")[0].decode()
    return Remote("https", url.raw_host.decode(), url.port or 443, tuple(map(unquote, _parts(path))))


def _parts(path: str) -> tuple[str, ...]:
    # Some servers decode twice, take a backslash for a slash, or drop what follows a semicolon.
    if any(part.partition(";")[0] in (".", "..") for part in re.split(r"[/\\]", unquote(unquote(path)))):
        raise ValueError("its path holds . or .., which could lead outside the upload roots")
    return tuple(path.rstrip("/").split("/")[1:])


def _of(upload: Upload) -> ColumnElement[bool]:
    return (signed_uris.c.video_id == upload.video_id) & (signed_uris.c.revision == upload.revision)
