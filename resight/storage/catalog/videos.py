"""Looks up the rows of videos, and their superseded revisions. Only `record_of` finds a deleted video."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, FromClause, Row, Select, func, select

from resight.identifiers import as_text, unknown_video
from resight.storage import files
from resight.storage.catalog.database import IDS, VIDEO_ID, Catalog
from resight.storage.catalog.schema import superseded, videos
from resight.storage.files import Fingerprint
from resight.v1.upload_pb2 import VISIBILITY_PRIVATE, Visibility
from resight.v1.video_pb2 import STATUS_DELETED, STATUS_FAILED, STATUS_UNSPECIFIED, Status

PAGE = 1000

# A row has no status while a description waits for its upload.
_KNOWN = videos.c.status != STATUS_UNSPECIFIED
EXISTS = _KNOWN & (videos.c.status != STATUS_DELETED)
"""This is true of the rows that users are told of."""
RECOMMENDABLE = videos.c.visibility.is_distinct_from(VISIBILITY_PRIVATE) & videos.c.withheld.is_not(True)
"""This is true of the videos that another video's recommendations may name."""


@dataclass(frozen=True, slots=True)
class Record:
    """A row of the table `videos`, whose columns the schema explains."""

    video_id: str
    newest_revision: int
    revision: int
    status: Status.ValueType
    error: str
    uri: str
    stamp: str
    sha256: str
    uploader_id: str | None
    uploaded_at: datetime | None
    """The time is in UTC, though SQLite gives it back with no zone."""
    visibility: Visibility.ValueType | None
    visibility_revision: int | None
    fetch_error: str | None
    outdated: bool | None
    md5: str | None

    @property
    def problem(self) -> str:
        return problem_of(self.error, self.fetch_error)

    @property
    def is_private(self) -> bool:
        return self.visibility == VISIBILITY_PRIVATE

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.stamp, self.sha256)


_RECORDS = select(*(videos.c[field.name] for field in fields(Record))).order_by(videos.c.video_id)
_BY_ID = _RECORDS.where(videos.c.video_id == VIDEO_ID, _KNOWN)
_LOCKED = _RECORDS.where(videos.c.video_id.in_(IDS)).with_for_update()


def first_seen(table: FromClause) -> ColumnElement[datetime]:
    """Give the time by which copies are ordered. `table` is `videos` or an alias of it."""
    return func.coalesce(table.c.uploaded_at, table.c.arrived_at)


FIRST_SEEN = first_seen(videos)


def problem_of(error: str, fetch_error: str | None) -> str:
    """Say all that is wrong with a video, in one sentence for users."""
    unread = fetch_error and f"the file sent last was not examined, and an earlier one was: {fetch_error}"
    return "; ".join(filter(None, (error, unread)))


def in_utc(time: datetime) -> datetime:
    """SQLite keeps no zone, and would drop any other."""
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def record_of(catalog: Catalog, video_id: str) -> Record | None:
    with catalog.reading() as connection:
        row = connection.execute(_BY_ID, {"video_id": video_id}).first()
    return Record(*row) if row else None


def records_at(catalog: Catalog, uri: str) -> list[Record]:
    return _records(catalog, videos.c.uri == uri, EXISTS)


def records_with(catalog: Catalog, sha256: str) -> list[Record]:
    return _records(catalog, videos.c.sha256 == sha256, EXISTS)


def lock(connection: Connection, video_ids: set[str]) -> dict[str, Record]:
    """Hold videos' rows until the transaction ends. Taking them in order of id prevents deadlock."""
    return {row.video_id: Record(*row) for row in connection.execute(_LOCKED, {"ids": list(video_ids)})}


def all_ids(catalog: Catalog) -> Iterator[str]:
    return (row.video_id for row in _paged(catalog, select(videos.c.video_id).where(EXISTS)))


def failed_files(catalog: Catalog) -> Iterator[Record]:
    """Yield the failed videos whose bytes were read."""
    query = _RECORDS.where(videos.c.status == STATUS_FAILED, videos.c.sha256 != "")
    return (Record(*row) for row in _paged(catalog, query))


def _paged(catalog: Catalog, query: Select[*tuple[Any, ...]]) -> Iterator[Row[*tuple[Any, ...]]]:
    """Yield rows in order of id, a page at a time, with no transaction left open between pages."""
    query = first_page = query.order_by(None).order_by(videos.c.video_id).limit(PAGE)
    while True:
        with catalog.reading() as connection:
            page = connection.execute(query).all()
        yield from page
        if len(page) < PAGE:
            return
        query = first_page.where(videos.c.video_id > page[-1].video_id)


def _records(catalog: Catalog, *conditions: ColumnElement[bool]) -> list[Record]:
    with catalog.reading() as connection:
        return [Record(*row) for row in connection.execute(_RECORDS.where(*conditions))]


def find_record(catalog: Catalog, typed: str) -> Record:
    """Find a video by its id or, failing that, by any path to its file."""
    if re.search("[\0\ud800-\udc7f\udd00-\udfff]", typed):  # neither an id nor a path can hold these
        raise unknown_video(typed)
    record = record_of(catalog, as_text(typed))
    if record and record.status != STATUS_DELETED:
        return record
    at_path = records_at(catalog, files.uri_of(Path(typed)))
    if len(at_path) == 1:
        return at_path[0]
    raise unknown_video(typed)


def unswept(catalog: Catalog) -> list[tuple[str, int]]:
    """List the superseded revisions whose blobs and points are still to be removed."""
    with catalog.reading() as connection:
        return [(video_id, revision) for video_id, revision in connection.execute(select(superseded))]


def mark_swept(catalog: Catalog, video_id: str, revision: int) -> None:
    listed = superseded.c.video_id == video_id, superseded.c.revision == revision
    with catalog.writing() as connection:
        connection.execute(superseded.delete().where(*listed))
