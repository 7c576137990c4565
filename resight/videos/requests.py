"""The bounds on a request about a video, whichever interface it comes through."""

from resight.errors import EventError
from resight.storage.catalog.videos import Record
from resight.storage.video_ids import ID_RULE, is_id
from resight.v1.upload_pb2 import VISIBILITY_PUBLIC, Upload
from resight.v1.video_pb2 import STATUS_DELETED
from resight.videos import descriptions
from resight.videos.fetching.roots import without_secrets

MAX_URI_BYTES = 2048
"""Without its query. PostgreSQL cannot index much more."""
MAX_REVISION = 1 << 62
MAX_REQUEST_BYTES = 32 << 10


def checked(upload: Upload) -> Upload:
    """Return a request that the catalog can hold, or raise EventError."""
    if not (is_id(upload.video_id) and upload.video_id.strip()):
        raise EventError(f"video_id {ID_RULE}")
    uri_bytes = len(without_secrets(upload.uri).encode())
    faults = {
        'the event has neither a "uri" nor "delete": true': not (
            upload.uri or upload.delete or descriptions.is_in(upload)
        ),
        f"uri is longer than {MAX_URI_BYTES} bytes": uri_bytes > MAX_URI_BYTES,
        "uri holds a NUL": "\0" in upload.uri,
        f"uploader_id {ID_RULE}": upload.uploader_id and not is_id(upload.uploader_id),
        f"revision must lie between 0 and {MAX_REVISION}": not 0 <= upload.revision <= MAX_REVISION,
        "uploaded_at must lie between the years 100 and 9000": not _is_a_date(upload),
        f"the event is larger than {MAX_REQUEST_BYTES} bytes": upload.ByteSize() > MAX_REQUEST_BYTES,
    }
    for fault, applies in faults.items():
        if applies:
            raise EventError(fault, upload.video_id)
    return upload


def outranking_revision(record: Record, upload: Upload) -> int | None:
    """The revision of the stored request that makes this one void, if there is one."""
    newest = record.newest_revision
    if record.status == STATUS_DELETED and not upload.delete:
        return newest if upload.revision <= newest else None
    if upload.uri or upload.delete:
        return newest if upload.revision < newest else None
    return outranking_visibility(record, upload)


def outranking_visibility(record: Record, upload: Upload) -> int | None:
    """The revision of the stored visibility, if it differs from the one in this request and prevails."""
    private, stored = upload.visibility != VISIBILITY_PUBLIC, record.visibility_revision or 0
    differs = upload.visibility and private != record.is_private
    return stored if differs and (upload.revision, private) < (stored, record.is_private) else None


def _is_a_date(upload: Upload) -> bool:
    try:
        return 100 <= upload.uploaded_at.ToDatetime().year <= 9000
    except ValueError:
        return False
