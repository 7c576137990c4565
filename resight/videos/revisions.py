"""Decides which request about a video is the newest, and what each one changes.

Every function here checks the revision inside its own transaction, so a late, repeated or replayed
message changes nothing.
"""

import time
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, func, literal, select

from resight.errors import VideoError
from resight.moderation.verdicts import issuing
from resight.storage.catalog import audit
from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.schema import superseded, videos
from resight.storage.catalog.videos import Record, lock
from resight.storage.files import Fingerprint
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import (
    STATUS_DELETED,
    STATUS_DONE,
    STATUS_FAILED,
    STATUS_PENDING,
    STATUS_UNSPECIFIED,
)
from resight.videos import requests, results, uris
from resight.videos.uris import without_secrets

_NO_FILE = {"uri": "", "stamp": "", "sha256": "", "md5": None}
_FETCHED = {"fetch_error": None, "outdated": None}
CLOCK_MS = range(10**12, 10**13)
"""The revisions that are taken for times in milliseconds, from the year 2001 on."""


def next_revision(record: Record | None) -> int:
    """Choose the revision of a request made now: the clock, unless the newest request is ahead of it."""
    now_ms = time.time_ns() // 1_000_000
    return (
        max(now_ms, record.newest_revision + 1, (record.visibility_revision or 0) + 1) if record else now_ms
    )


def is_wanted(record: Record | None, upload: Upload) -> bool:
    """Say whether a request could still change its video, and so whether its file is worth fetching."""
    if record is None or record.status == STATUS_PENDING:
        return True
    return _is_newer(upload, record) or _is_retry(upload, record)


def note_queued(catalog: Catalog, upload: Upload, actor: str = "") -> None:
    """Show a new video as pending. One that is already in keeps its results until its new file is read.

    What the request says about the video, such as that it is private, holds at once. The `actor` of a
    request that may replace a video is audited.
    """
    row = {
        "video_id": upload.video_id,
        "revision": upload.revision,
        "newest_revision": upload.revision,
        "status": STATUS_PENDING,
        "uri": without_secrets(upload.uri),
    } | dict.fromkeys(("error", "stamp", "sha256"), "")
    deleted_before = (videos.c.status == STATUS_DELETED) & (videos.c.newest_revision < upload.revision)
    vacant = (videos.c.status == STATUS_UNSPECIFIED) | deleted_before
    with catalog.writing() as connection:
        if actor and connection.scalar(select(videos.c.sha256).filter_by(video_id=upload.video_id)):
            audit.add(connection, actor, "video.submit", upload.video_id, revision=str(upload.revision))
        connection.execute(insert_new(connection, videos), row)
        connection.execute(videos.update().where(videos.c.video_id == upload.video_id, vacant).values(row))
    describe(catalog, upload)


def describe(catalog: Catalog, upload: Upload) -> None:
    """Take in what a request says about a video, such as that it is private, whatever becomes of its file."""
    if requests.has_description(upload):
        with catalog.writing() as connection:
            requests.apply_description(connection, _lock_or_create(connection, upload), upload)


def accept(catalog: Catalog, upload: Upload, file: Fingerprint) -> int | None:
    """Take in a request to process a video. Return the revision to work under, or None if there is no work.

    Another request for the same bytes changes only what it says about the video, and joins work in flight.
    """
    with catalog.writing() as connection:
        record = _lock_or_create(connection, upload)
        requests.apply_description(connection, record, upload)
        same_bytes = file.sha256 == record.sha256
        joined = record.revision if same_bytes and record.status == STATUS_PENDING else None
        if not _is_newer(upload, record) and not _is_retry(upload, record):
            if record.fetch_error and _is_in_flight(upload, record) and not same_bytes:
                raise VideoError("the file changed while it was being processed")
            return joined

        source = _source(upload) | {"stamp": file.stamp, "sha256": file.sha256, "md5": file.md5}
        if same_bytes and record.status in (STATUS_PENDING, STATUS_DONE):
            _update(connection, upload.video_id, **source | _FETCHED)
            if record.outdated:
                issuing.issue(connection, upload.video_id)
            if record.status == STATUS_DONE:
                uris.forget_signed(connection, upload.video_id, upload.revision)
            return joined

        pending = {"status": STATUS_PENDING, "error": "", "arrived_at": _arrival(upload)}
        _begin_revision(connection, record, upload, **pending | source)
        return upload.revision


def can_fail(record: Record | None, upload: Upload) -> bool:
    """Say whether a request's fault is still its video's. It is not, once finished or superseded."""
    if record is None or _is_newer(upload, record):
        return True
    return _is_retry(upload, record) or _is_in_flight(upload, record)


def fail(catalog: Catalog, upload: Upload, cause: str, *, file_is_gone: bool = False) -> bool:
    """Record a request's failure, at any stage. Return False if the request is finished or superseded.

    A request that fails before its bytes are read leaves the results of earlier bytes in place. It makes them
    outdated, unless it only repeats their URI, from which the `file_is_gone`.
    """
    cause = storable(cause)
    with catalog.writing() as connection:
        record = _lock_or_create(connection, upload)
        requests.apply_description(connection, record, upload)
        if not can_fail(record, upload):
            return False
        is_newer = _is_newer(upload, record)
        is_repeat = file_is_gone and without_secrets(upload.uri) == record.uri
        newest = {"newest_revision": max(upload.revision, record.newest_revision)}
        failed = {"status": STATUS_FAILED, "error": cause}
        if record.sha256 and (is_newer or (record.fetch_error and upload.revision == record.newest_revision)):
            outdated = record.outdated or (is_newer and not is_repeat)
            _update(connection, upload.video_id, fetch_error=cause, outdated=outdated, **newest)
        elif is_newer and not (is_repeat and record.status == STATUS_FAILED):
            source = _NO_FILE | _source(upload)
            _begin_revision(connection, record, upload, arrived_at=_arrival(upload), **failed | source)
        else:
            if record.status == STATUS_PENDING:
                results.withdraw(connection, upload.video_id)
            arrived_at = func.coalesce(
                videos.c.arrived_at, literal(_arrival(upload), videos.c.arrived_at.type)
            )
            _update(connection, upload.video_id, arrived_at=arrived_at, **failed | newest)
        issuing.issue(connection, upload.video_id)
        return True


def storable(cause: str) -> str:
    """Make a cause safe to store, since it may quote a file name or bytes from the file."""
    return cause.encode(errors="backslashreplace").decode().replace("\0", "")


def delete(catalog: Catalog, upload: Upload, actor: str = "platform") -> bool:
    """Forget all but a video's id and revision, and say whether there was more.

    A deletion wins over an upload of the same revision.
    """
    with catalog.writing() as connection:
        record = _lock_or_create(connection, upload)
        if upload.revision < record.newest_revision and record.status != STATUS_UNSPECIFIED:
            return False
        _begin_revision(connection, record, upload, status=STATUS_DELETED, error="", **_NO_FILE)
        requests.erase_description(connection, record, upload.revision)
        issuing.forget(connection, upload.video_id)
        uris.forget_signed(connection, upload.video_id, upload.revision)
        if existed := record.status not in (STATUS_UNSPECIFIED, STATUS_DELETED):
            audit.add(connection, actor, "video.delete", upload.video_id)
        return existed


def relocate(catalog: Catalog, record: Record, uri: str, stamp: str) -> None:
    """Note where a video's bytes are now, unless the video has changed since `record` was read."""
    unchanged = videos.c.video_id == record.video_id, videos.c.sha256 == record.sha256
    with catalog.writing() as connection:
        connection.execute(videos.update().where(*unchanged).values(uri=uri, stamp=stamp))


def list_if_superseded(catalog: Catalog, upload: Upload) -> bool:
    """List a revision for the next sweep, if it is no longer its video's."""
    with catalog.writing() as connection:
        record = lock(connection, {upload.video_id}).get(upload.video_id)
        if record is None or _is_newer(upload, record) or upload.revision > record.revision:
            return False
        if upload.revision == record.revision and record.status != STATUS_DELETED:
            return False
        _list_for_sweep(connection, upload.video_id, upload.revision)
        return True


def _lock_or_create(connection: Connection, upload: Upload) -> Record:
    """A row made here has no status, until a request about its file gives it one."""
    revisions = {"revision": upload.revision, "newest_revision": upload.revision}
    row = {"video_id": upload.video_id, "status": STATUS_UNSPECIFIED, "error": ""} | revisions | _NO_FILE
    connection.execute(insert_new(connection, videos), row)
    return lock(connection, {upload.video_id})[upload.video_id]


def _is_newer(upload: Upload, record: Record) -> bool:
    return upload.revision > record.newest_revision or record.status == STATUS_UNSPECIFIED


def _is_retry(upload: Upload, record: Record) -> bool:
    unfinished = record.status in (STATUS_PENDING, STATUS_FAILED) or bool(record.fetch_error)
    return upload.revision == record.newest_revision and unfinished


def _is_in_flight(upload: Upload, record: Record) -> bool:
    return (record.status, record.revision) == (STATUS_PENDING, upload.revision)


def _arrival(upload: Upload) -> datetime:
    """When the request was made, however long it then queued. A platform's own numbers do not say."""
    made_s = upload.revision / 1000 if upload.revision in CLOCK_MS else time.time()
    return datetime.fromtimestamp(made_s, UTC)


def _source(upload: Upload) -> dict[str, Any]:
    return {"newest_revision": upload.revision, "uri": without_secrets(upload.uri)}


def _begin_revision(connection: Connection, record: Record, upload: Upload, **values: Any) -> None:
    if record.status != STATUS_UNSPECIFIED:
        _withdraw(connection, record, upload, values["sha256"])
        if upload.delete or upload.revision != record.revision:
            _list_for_sweep(connection, record.video_id, record.revision)
    revisions = {"revision": upload.revision, "newest_revision": upload.revision}
    _update(connection, record.video_id, **values | revisions | _FETCHED)


def _withdraw(connection: Connection, record: Record, upload: Upload, new_sha256: str) -> None:
    """Remove the results of a video's last revision, and tell the audit why."""
    if upload.delete:
        cause = "it was deleted"
    elif new_sha256 == record.sha256 != "" or (upload.revision == record.revision and not record.sha256):
        cause = "its file is being examined again"
    else:
        cause = (
            "it was replaced by other bytes" if new_sha256 else "it was replaced by a file that was not read"
        )
    if record.sha256 and new_sha256 not in ("", record.sha256):
        hashes = {"was_sha256": record.sha256, "sha256": new_sha256}
        audit.add(connection, audit.SYSTEM, "video.replace", record.video_id, **hashes)
    issuing.retract(connection, record.video_id, cause)
    results.withdraw(connection, record.video_id)


def _list_for_sweep(connection: Connection, video_id: str, revision: int) -> None:
    connection.execute(insert_new(connection, superseded), {"video_id": video_id, "revision": revision})


def _update(connection: Connection, video_id: str, **values: Any) -> None:
    connection.execute(videos.update().where(videos.c.video_id == video_id).values(values))
