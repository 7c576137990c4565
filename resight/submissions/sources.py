"""Where `resight submit` finds its requests: files, folders, bucket prefixes and URLs."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from resight.consumers.kafka.upload_events import request_from
from resight.errors import EventError, VideoError
from resight.identifiers import id_for_path
from resight.settings import Settings
from resight.storage import files
from resight.storage.buckets import check_key, objects_under
from resight.v1.upload_pb2 import Upload
from resight.videos.admission import SUFFIXES, discover
from resight.videos.uris import without_secrets


@dataclass(frozen=True, slots=True)
class FoundRequest:
    origin: str
    """The origin tells the user where to find the request, should it be refused."""
    request: Upload | EventError
    stamp: str = ""
    """The stamp changes with the file's bytes, where that can be known without reading them."""


def from_source(source: str, id_prefix: str, settings: Settings) -> Iterator[FoundRequest]:
    """A file's id is its path as typed, an object's is its key, and a URL's is the URL without its query."""
    scheme = source.partition(":")[0].lower()
    if scheme == "s3":
        bucket, _, prefix = source[len("s3://") :].partition("/")
        for key, stamp in objects_under(bucket, prefix, settings):
            named = PurePosixPath(key)
            if key == prefix or (named.suffix.lower() in SUFFIXES and not named.name.startswith(".")):
                yield _in_bucket(bucket, key, id_prefix, stamp)
    elif scheme in ("http", "https"):
        yield found_in(
            without_secrets(source), {"video_id": id_prefix + without_secrets(source), "uri": source}
        )
    else:
        for path in discover([files.path_of(source) if scheme == "file" else Path(source)]).paths:
            video_id, stamp = id_for_path(path, id_prefix), files.stamp_of(path) or ""
            if stamp and not os.path.isdir(path):
                yield found_in(video_id, {"video_id": video_id, "uri": files.uri_of(path)}, stamp)
            else:
                yield FoundRequest(video_id, EventError("it is not there, or cannot be read"))


def found_in(origin: str, fields: Mapping[str, Any], stamp: str = "") -> FoundRequest:
    """Make the request that an event's fields describe, or say why they make none."""
    try:
        return FoundRequest(origin, request_from(fields), stamp)
    except EventError as error:
        return FoundRequest(origin, error)


def _in_bucket(bucket: str, key: str, id_prefix: str, stamp: str) -> FoundRequest:
    try:
        check_key(key)
    except VideoError as error:
        return FoundRequest(key, EventError(str(error)))
    return found_in(key, {"video_id": id_prefix + key, "uri": f"s3://{bucket}/{key}"}, stamp)
