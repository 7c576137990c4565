"""From what a user typed to the id of a video."""

import os
import pwd
import re
from pathlib import Path

from resight.errors import RequestError, UnknownVideoError
from resight.storage import files
from resight.storage.catalog import Catalog, videos
from resight.v1.video_pb2 import STATUS_DELETED


def as_text(typed: str) -> str:
    r"""Ids are UTF-8 and file names need not be: a stray byte is spelt out, as in `caf\xe9.mp4`."""
    try:
        return typed.encode(errors="surrogateescape").decode(errors="backslashreplace")
    except UnicodeEncodeError:  # half of a surrogate pair, which stands for no byte
        return typed.encode(errors="backslashreplace").decode()


def checked_id(text: str, field: str = "video_id") -> str:
    if not is_id(text):
        raise RequestError(f"{field} {ID_RULE}")
    return text


def id_for_path(path: Path, prefix: str = "") -> str:
    return as_text(prefix + os.path.normpath(path))


def of_moment(video_id: str, time_s: float) -> str:
    return f"{video_id} at {time_s:g} s"


def of_user() -> str:
    """Whoever runs this process. A container's user may have only a number."""
    try:
        return as_text(pwd.getpwuid(os.getuid()).pw_name)
    except KeyError:
        return f"uid:{os.getuid()}"


def find_record(catalog: Catalog, typed: str) -> videos.Record:
    """Find a video by its id or, failing that, by any path to its file."""
    if re.search("[\0\ud800-\udc7f\udd00-\udfff]", typed):  # neither an id nor a path can hold these
        raise unknown(typed)
    record = videos.record_of(catalog, as_text(typed))
    if record and record.status != STATUS_DELETED:
        return record
    at_path = videos.records_at(catalog, files.uri_of(Path(typed)))
    if len(at_path) == 1:
        return at_path[0]
    raise unknown(typed)


def unknown(typed: str) -> UnknownVideoError:
    return UnknownVideoError(f"no video has the id {as_text(typed)}")


MAX_ID_BYTES = 1024
"""Of a video's id and of an uploader's."""

ID_RULE = f"must be text of 1 to {MAX_ID_BYTES} bytes, without NUL"


def is_id(text: str) -> bool:
    """Whether every store can hold and index this text. Half of a surrogate pair is not text."""
    return bool(text) and not re.search("[\0\ud800-\udfff]", text) and len(text.encode()) <= MAX_ID_BYTES
