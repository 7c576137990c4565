"""Where `resight submit` finds its requests: files, folders, bucket prefixes, URLs and manifests."""

import csv
import io
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from resight.consumers.kafka.requests import request_from
from resight.errors import EventError, ResightError
from resight.operations.discovery import VIDEO_SUFFIXES, discover
from resight.operations.names import id_for_path
from resight.settings import Settings
from resight.storage import files
from resight.storage.bucket_listing import objects_under
from resight.storage.fetching import without_secrets
from resight.v1.upload_pb2 import Upload


@dataclass(frozen=True, slots=True)
class Found:
    origin: str
    """Where the user can find it, should it be refused."""
    request: Upload | EventError
    stamp: str = ""
    """Changes with the file's bytes, where that can be known without reading them."""


def from_source(source: str, id_prefix: str, settings: Settings) -> Iterator[Found]:
    """A file's id is its path as typed, an object's is its key, and a URL's is the URL without its query."""
    scheme = source.partition(":")[0].lower()
    if scheme == "s3":
        bucket, _, prefix = source[len("s3://") :].partition("/")
        for key, stamp in objects_under(bucket, prefix, settings):
            named = PurePosixPath(key)
            if key == prefix or (named.suffix.lower() in VIDEO_SUFFIXES and not named.name.startswith(".")):
                yield _found(key, {"video_id": id_prefix + key, "uri": f"s3://{bucket}/{key}"}, stamp)
    elif scheme in ("http", "https"):
        yield _found(
            without_secrets(source), {"video_id": id_prefix + without_secrets(source), "uri": source}
        )
    else:
        for path in discover([files.path_of(source) if scheme == "file" else Path(source)]).paths:
            video_id, stamp = id_for_path(path, id_prefix), files.stamp_of(path) or ""
            if stamp and not os.path.isdir(path):
                yield _found(video_id, {"video_id": video_id, "uri": files.uri_of(path)}, stamp)
            else:
                yield Found(video_id, EventError("it is not there, or cannot be read"))


def from_manifest(path: Path, id_prefix: str) -> Iterator[Found]:
    """One JSON event a line, or CSV with the same names as headings. A path counts from the manifest."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as text:
            for line, fields in (
                _csv_rows(text) if path.suffix.lower() in (".csv", ".tsv") else _json_rows(text)
            ):
                yield _resolved(_found(f"{path}, line {line}", fields), path.parent, id_prefix)
    except (OSError, UnicodeError, csv.Error) as error:
        raise ResightError(f"cannot read the manifest {path} as UTF-8 text: {error}") from error


def _csv_rows(text: io.TextIOBase) -> Iterator[tuple[int, object]]:
    delimiter = max(",;\t", key=text.readline().count)
    text.seek(0)
    rows = csv.DictReader(text, delimiter=delimiter, skipinitialspace=True)
    for row in rows:
        if any(row.values()):
            yield rows.line_num, "it has more cells than there are headings" if None in row else row


def _json_rows(text: io.TextIOBase) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(text, 1):
        try:
            if line.strip():
                row = json.loads(line)
                yield number, row if isinstance(row, dict) else "it is not a JSON object"
        except ValueError as error:
            yield number, f"it is not JSON, and the manifest is not named .csv: {error}"


def _found(origin: str, fields: Mapping[str, Any] | object, stamp: str = "") -> Found:
    """`fields` may instead say why there are none."""
    if not isinstance(fields, Mapping):
        return Found(origin, EventError(str(fields)))
    try:
        return Found(origin, request_from(fields), stamp)
    except EventError as error:
        return Found(origin, error)


def _resolved(found: Found, folder: Path, id_prefix: str) -> Found:
    request = found.request
    if isinstance(request, EventError):
        return found
    request.video_id = id_prefix + request.video_id
    if request.uri and "://" not in request.uri and not request.uri.startswith("file:"):
        request.uri = files.uri_of(folder / request.uri)
    is_local = request.uri.startswith("file:///")
    return Found(found.origin, request, (is_local and files.stamp_of(files.path_of(request.uri))) or "")
