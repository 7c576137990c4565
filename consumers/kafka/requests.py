"""Reads upload requests, as protobuf or as JSON in the ways that people write it."""

import json
import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

from google.protobuf.message import DecodeError
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from resight.errors import EventError
from resight.storage.catalog import descriptions
from resight.storage.fetching import without_secrets
from resight.v1.upload_pb2 import (
    VISIBILITY_PRIVATE,
    VISIBILITY_PUBLIC,
    VISIBILITY_UNSPECIFIED,
    Upload,
    Visibility,
)

logger = logging.getLogger(__name__)

MAX_ID_BYTES = 1024
MAX_URI_BYTES = 2048
"""Without its query. PostgreSQL cannot index much more."""
MAX_REVISION = 1 << 62
MAX_REQUEST_BYTES = 32 << 10

_VISIBILITIES = {
    **dict.fromkeys(("", "0", "unspecified"), VISIBILITY_UNSPECIFIED),
    **dict.fromkeys(("1", "public"), VISIBILITY_PUBLIC),
    **dict.fromkeys(("2", "private"), VISIBILITY_PRIVATE),
}


class _Fields(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    video_id: str = ""
    uri: str = ""
    delete: bool = False
    revision: Annotated[int, Field(ge=0, le=MAX_REVISION)] = 0
    uploader_id: str = ""
    uploaded_at: datetime | None = None


def read_request(event: bytes) -> Upload:
    """Raises EventError. JSON is tried first: a protobuf message may well begin with a line break and "{"."""
    try:
        fields = json.loads(event)
    except (ValueError, RecursionError) as error:
        with suppress(DecodeError):
            if (upload := Upload.FromString(event)).video_id:
                upload.DiscardUnknownFields()
                upload.visibility = _visibility(upload.visibility, upload.video_id)
                return checked(upload)
        raise EventError(f"the event is neither an Upload with a video_id, nor JSON: {error}") from None
    if not isinstance(fields, dict):
        raise EventError('the event must be a JSON object, as in {"video_id": "…", "uri": "…"}')
    return request_from(fields)


def request_from(fields: Mapping[str, Any]) -> Upload:
    """Names count in any case, with or without underscores, and unknown ones are ignored."""
    spelt = {_plain(name): value for name, value in fields.items() if value not in (None, "")}
    given = {name: spelt[_plain(name)] for name in _Fields.model_fields if _plain(name) in spelt}
    video_id = str(given["video_id"]) if isinstance(given.get("video_id"), str | int) else ""
    try:
        upload = Upload(**_Fields(**given).model_dump())
    except ValidationError as error:
        faults = "; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
        raise EventError(faults, _if_usable(video_id)) from None
    except (ValueError, OverflowError) as error:
        raise EventError(f"a field cannot be stored: {error}", _if_usable(video_id)) from None
    if "url" in spelt and not upload.uri and not upload.delete:
        raise EventError('the file is named by "uri", not "url"', _if_usable(video_id))
    upload.visibility = _visibility(spelt.get("visibility", ""), video_id)
    return checked(upload)


def checked(upload: Upload) -> Upload:
    """Return a request that the catalog can hold, or raise EventError."""
    if not _if_usable(upload.video_id):
        raise EventError(f"video_id must be text of 1 to {MAX_ID_BYTES} bytes, without NUL")
    faults = {
        'the event has neither a "uri" nor "delete": true': not (
            upload.uri or upload.delete or descriptions.is_in(upload)
        ),
        f"the event is larger than {MAX_REQUEST_BYTES} bytes": upload.ByteSize() > MAX_REQUEST_BYTES,
        f"uri is longer than {MAX_URI_BYTES} bytes": len(without_secrets(upload.uri).encode())
        > MAX_URI_BYTES,
        "uri or uploader_id holds a NUL": "\0" in upload.uri + upload.uploader_id,
        f"revision must lie between 0 and {MAX_REVISION}": not 0 <= upload.revision <= MAX_REVISION,
        "uploaded_at must lie between the years 100 and 9000": not _is_a_date(upload),
    }
    for fault, applies in faults.items():
        if applies:
            raise EventError(fault, upload.video_id)
    return upload


def _visibility(said: object, video_id: str) -> Visibility.ValueType:
    word = str(said).strip().lower().removeprefix("visibility_")
    if word not in _VISIBILITIES:
        logger.warning("The visibility %.40r of %r is unknown, and counts as private.", said, video_id)
    return _VISIBILITIES.get(word, VISIBILITY_PRIVATE)


def _is_a_date(upload: Upload) -> bool:
    try:
        return 100 <= upload.uploaded_at.ToDatetime().year <= 9000
    except ValueError:
        return False


def _if_usable(video_id: str) -> str:
    unstorable = re.search("[\0\ud800-\udfff]", video_id)
    return "" if unstorable or not video_id.strip() or len(video_id.encode()) > MAX_ID_BYTES else video_id


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()
