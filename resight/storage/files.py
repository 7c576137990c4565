"""Uploaded files: where they are, and whether their bytes have changed."""

import hashlib
import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote_to_bytes

from resight.errors import VideoError

BLOCK_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class Fingerprint:
    stamp: str
    """The stamp changes whenever the bytes may have, and is known without reading them."""
    sha256: str
    md5: str = ""
    """Hash lists know files by this digest too."""


def uri_of(path: Path) -> str:
    """Return the one URI of a file, however its path is spelt."""
    return Path(os.path.realpath(path)).as_uri()


def path_of(uri: str) -> Path:
    """A file has no query or fragment, so a bare ? or # is part of its name."""
    if not (local := re.fullmatch(r"(?i:file:(?://(?:localhost)?|(?!//)))(/.*)", uri, flags=re.DOTALL)):
        raise VideoError("the video's URI is not that of a local file")
    return Path(os.fsdecode(unquote_to_bytes(local[1])))


def check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise VideoError(f"the file is too large: {size:,} bytes (max_bytes is {max_bytes:,})")


def stamp_of(path: Path) -> str | None:
    try:
        return _stamp(path.stat())
    except (OSError, ValueError):  # no file's name holds a NUL
        return None


def fingerprint(path: Path, max_bytes: int) -> Fingerprint:
    """Read a file through, unless it was just read. Raises VideoError if it cannot be a video."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise VideoError("not a regular file")
        check_size(status.st_size, max_bytes)
        return _read_through(os.path.realpath(path), _stamp(status))
    except OSError as error:
        raise VideoError(f"the file cannot be read: {error.strerror}") from error


def md5_if_unchanged(uri: str, stamp: str) -> str:
    """Return the MD5 digest of a file that still has a stamp, and otherwise nothing."""
    with suppress(VideoError, OSError):
        if stamp_of(path := path_of(uri)) == stamp:
            return _read_through(str(path), stamp).md5
    return ""


def still_holds(uri: str, known: Fingerprint, max_bytes: int) -> bool:
    """Say whether the same bytes still lie at a file's URI."""
    try:
        path = path_of(uri)
        return stamp_of(path) == known.stamp or fingerprint(path, max_bytes).sha256 == known.sha256
    except VideoError:
        return False


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


@lru_cache(maxsize=256)
def _read_through(path: str, stamp: str) -> Fingerprint:
    sha256, md5 = hashlib.sha256(), hashlib.md5(usedforsecurity=False)
    with Path(path).open("rb") as file:
        while block := file.read(BLOCK_BYTES):
            sha256.update(block)
            md5.update(block)
    return Fingerprint(stamp, sha256.hexdigest(), md5.hexdigest())
