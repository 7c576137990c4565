"""The rules for text that serves as an id, and the ids that resight makes for files, moments and users."""

import os
import pwd
import re
from pathlib import Path

from resight.errors import RequestError, UnknownVideoError

MAX_ID_BYTES = 1024
"""This bounds the id of a video and the id of an uploader."""
ID_RULE = f"must be text of 1 to {MAX_ID_BYTES} bytes, without NUL"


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


def unknown_video(typed: str) -> UnknownVideoError:
    return UnknownVideoError(f"no video has the id {as_text(typed)}")


def id_for_path(path: Path, prefix: str = "") -> str:
    return as_text(prefix + os.path.normpath(path))


def moment_name(video_id: str, time_s: float) -> str:
    return f"{video_id} at {time_s:g} s"


def current_user() -> str:
    """Name whoever runs this process. A container's user may have only a number."""
    try:
        return as_text(pwd.getpwuid(os.getuid()).pw_name)
    except KeyError:
        return f"uid:{os.getuid()}"


def is_id(text: str) -> bool:
    """Say whether every store can hold and index this text. Half of a surrogate pair is not text."""
    return bool(text) and not re.search("[\0\ud800-\udfff]", text) and len(text.encode()) <= MAX_ID_BYTES
