"""Reads upload events, as protobuf or as JSON in the ways that people write it."""

import json
import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from difflib import get_close_matches
from typing import Annotated, Any

from google.protobuf.message import DecodeError
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from resight.errors import EventError, RequestError
from resight.identifiers import is_id
from resight.logs import without_queries
from resight.moderation.texts import checked_source
from resight.v1.report_pb2 import Report
from resight.v1.upload_pb2 import (
    VISIBILITY_PRIVATE,
    VISIBILITY_PUBLIC,
    VISIBILITY_UNSPECIFIED,
    Upload,
    Visibility,
)
from resight.videos.requests import MAX_REVISION, checked
from resight.videos.revisions import storable
from resight.videos.uris import without_secrets

logger = logging.getLogger(__name__)

KEPT_URI_CHARACTERS = 500
"""Only so much of a refused event's URI is kept, since its length may be why it was refused."""

_VISIBILITIES = {
    **dict.fromkeys(("", "0", "unspecified"), VISIBILITY_UNSPECIFIED),
    **dict.fromkeys(("1", "public"), VISIBILITY_PUBLIC),
    **dict.fromkeys(("2", "private"), VISIBILITY_PRIVATE),
}
_TIME_ADVICE = "write it as 2026-03-04T12:30:00Z, or as seconds or milliseconds since the epoch"


class RefusedUploadError(EventError):
    """A malformed event that still says which request it was, and that it named a file."""

    def __init__(self, cause: str, upload: Upload) -> None:
        super().__init__(cause, upload.video_id)
        self.upload = upload


class RefusedReportError(EventError):
    """A malformed report, whose request is sound and goes on. The request's report is empty."""

    def __init__(self, cause: str, upload: Upload) -> None:
        super().__init__(cause, upload.video_id)
        self.upload = upload


def _unambiguous(time: object) -> object:
    """A spreadsheet's day number, or a date without dashes, would be read as a moment in 1970."""
    if not (number := re.fullmatch(r"([+-]?\d+)(\.\d*)?", str(time))):
        return time
    if float(number[0]) == 0:  # what many languages write for "not set"
        return None
    if not re.fullmatch(r"\d{9,10}|1\d{12}", number[1]):
        raise ValueError
    return time


class _Fields(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    video_id: str = ""
    uri: str = ""
    delete: bool = False
    revision: Annotated[int, Field(ge=0, le=MAX_REVISION)] = 0
    uploader_id: str = ""
    uploaded_at: Annotated[datetime | None, BeforeValidator(_unambiguous)] = None


class _ReportFields(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    reason: str = ""
    source: str = "viewer"
    reporter: str = ""
    score: float | None = None
    report_id: str = ""


def read_request(event: bytes) -> Upload:
    """Raises EventError. JSON is tried first: a protobuf message may well begin with a line break and "{"."""
    try:
        fields = json.loads(event)
    except (ValueError, RecursionError) as error:
        with suppress(DecodeError):
            if (upload := Upload.FromString(event)).video_id:
                return _from_protobuf(upload)
        raise EventError(f"the event is neither an Upload with a video_id, nor JSON: {error}") from None
    if not isinstance(fields, dict):
        raise EventError('the event must be a JSON object, as in {"video_id": "…", "uri": "…"}')
    try:
        report = _report_in(fields)
    except RequestError as error:
        raise RefusedReportError(str(error), request_from(fields, Report())) from None
    return request_from(fields, report)


def request_from(fields: Mapping[str, Any], report: Report | None = None) -> Upload:
    """Names count in any case, with or without underscores, and unknown ones are ignored."""
    spelt = _spelt(fields)
    given = _given(spelt, _Fields)
    try:
        upload = _typed(given)
        if "url" in spelt and not upload.uri and not upload.delete:
            raise EventError('the file is named by "uri", not "url"')
        upload.visibility = _visibility(_said_of_visibility(spelt), upload.video_id)
        upload.MergeFrom(Upload(report=report))
        return checked(upload, may_report=True)
    except EventError as error:
        raise _refusal(str(error), {"uri": spelt.get("url", "")} | given) from None


def plain_name(name: str) -> str:
    """Strip a field's name of what people spell in different ways."""
    return re.sub(r"[\s_-]", "", name).lower()


def _spelt(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {plain_name(name): value for name, value in fields.items() if value not in (None, "")}


def _given(spelt: Mapping[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    return {name: spelt[plain_name(name)] for name in model.model_fields if plain_name(name) in spelt}


def _report_in(fields: Mapping[str, Any]) -> Report | None:
    """Raises RequestError. What else a report must hold is checked when it is filed."""
    if (said := _spelt(fields).get("report")) is None:
        return None
    if not isinstance(said, dict):
        raise RequestError('a report must be a JSON object, as in {"reason": "…"}')
    try:
        typed = _ReportFields(**_given(_spelt(said), _ReportFields)).model_dump()
        source = typed.pop("source").strip().lower().removeprefix("report_source_")
        return Report(source=checked_source(source), **typed)
    except ValidationError as error:
        raise RequestError(_faults_in(error)) from None
    except ValueError as error:
        raise RequestError(f"a field cannot be stored: {error}") from None


def _from_protobuf(upload: Upload) -> Upload:
    upload.DiscardUnknownFields()
    upload.visibility = _visibility(upload.visibility, upload.video_id)
    try:
        return checked(upload, may_report=True)
    except EventError as error:
        raise _refusal(str(error), {field.name: value for field, value in upload.ListFields()}) from None


def _typed(given: Mapping[str, Any]) -> Upload:
    try:
        return Upload(**_Fields(**given).model_dump())
    except ValidationError as error:
        raise EventError(_faults_in(error)) from None
    except (ValueError, OverflowError) as error:
        raise EventError(f"a field cannot be stored: {error}") from None


def _faults_in(error: ValidationError) -> str:
    return "; ".join(
        _worded("".join(map(str, each["loc"])), each["input"], each["msg"]) for each in error.errors()
    )


def _worded(field: str, value: object, fault: str) -> str:
    quoted = f"{without_queries(repr(value)):.60}"
    if field == "uploaded_at":
        return f"{field}: {quoted} is no time that can be read in one way: {_TIME_ADVICE}"
    return f"{field}: {quoted} is refused: {fault}"


def _refusal(cause: str, given: Mapping[str, Any]) -> EventError:
    """Make an error that carries as much of the request as can be trusted."""
    video_id = str(given["video_id"]) if type(given.get("video_id")) in (str, int) else ""
    if not (is_id(video_id) and video_id.strip()):
        return EventError(cause)
    with suppress(EventError):
        upload = _typed({name: given[name] for name in ("video_id", "revision", "delete") if name in given})
        if isinstance(given.get("uri"), str) and given["uri"] and not upload.delete:
            upload.uri = storable(without_secrets(given["uri"]))[:KEPT_URI_CHARACTERS]
            return RefusedUploadError(cause, upload)
    return EventError(cause, video_id)


def _said_of_visibility(spelt: Mapping[str, Any]) -> object:
    """A slip in the field's name must not make a private video public."""
    if "visibility" in spelt:
        return spelt["visibility"]
    misspelt = (str(spelt[name]) for name in get_close_matches("visibility", spelt, cutoff=0.8))
    flags = (str(spelt.get(name)) for name in ("private", "isprivate"))
    hidden = any(word.strip().lower() not in ("public", "1") for word in misspelt)
    return "private" if hidden or any(flag.lower() in ("true", "1", "yes") for flag in flags) else ""


def _visibility(said: object, video_id: str) -> Visibility.ValueType:
    word = str(said).strip().lower().removeprefix("visibility_")
    if word not in _VISIBILITIES:
        logger.warning("The visibility %.40r of %.200r is unknown, and counts as private.", said, video_id)
    return _VISIBILITIES.get(word, VISIBILITY_PRIVATE)
