"""Marks the videos and entries that are set aside for a damaged blob, and unmarks them once it is mended."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, func, select

from resight.moderation.banks import jobs
from resight.moderation.verdicts import issuing, rechecks
from resight.storage.catalog import audit, outlines
from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.moderation_schema import (
    IS_KEPT,
    IS_MATCHING,
    entries,
    entry_contents,
)
from resight.storage.catalog.schema import analyses, damaged_entries, damaged_videos, videos
from resight.storage.catalog.videos import lock
from resight.v1.stored_pb2 import Analysis, EntryContents
from resight.v1.video_pb2 import STATUS_DONE, STATUS_PARTIAL

_DAMAGED_ENTRIES = select(damaged_entries)


def videos_at(catalog: Catalog, revision: int) -> list[str]:
    """List the videos at a revision. It reads every row, so ask only once a blob is known to be damaged."""
    with catalog.reading() as connection:
        return list(connection.scalars(select(videos.c.video_id).filter_by(revision=revision)))


def some_videos(catalog: Catalog, limit: int) -> list[str]:
    """Return a random sample of the videos that have blobs."""
    with catalog.reading() as connection:
        return list(connection.scalars(select(analyses.c.video_id).order_by(func.random()).limit(limit)))


def has_blobs(catalog: Catalog) -> bool:
    with catalog.reading() as connection:
        return connection.execute(select(analyses.c.video_id).limit(1)).first() is not None


def mark_video(catalog: Catalog, video_id: str, revision: int, cause: str) -> bool:
    """Make a finished video partial, and hide its footage from other videos. Its evidence and matches stay.

    Return False if that revision is not finished, or is marked already.
    """
    with catalog.writing() as connection:
        record = lock(connection, {video_id})[video_id]
        if record.revision != revision or record.status not in (STATUS_DONE, STATUS_PARTIAL):
            return False
        row = {"video_id": video_id, "status": record.status, "error": record.error}
        insert = insert_new(connection, damaged_videos).returning(damaged_videos.c.video_id)
        if not connection.execute(insert, row).all():
            return False
        outlines.remove(connection, video_id)
        _set_status(connection, video_id, STATUS_PARTIAL, cause)
        return True


def unmark_video(catalog: Catalog, video_id: str) -> None:
    """Take back a video whose blobs are whole again. Later uploads missed it, so it is matched again."""
    with catalog.writing() as connection:
        record = lock(connection, {video_id})[video_id]
        if not (was := connection.execute(select(damaged_videos).filter_by(video_id=video_id)).first()):
            return
        forget_video(connection, video_id)
        stored = connection.execute(select(analyses.c.features).filter_by(video_id=video_id)).scalar_one()
        analysis = Analysis.FromString(stored)
        analysis.upload.video_id, analysis.upload.revision = video_id, record.revision
        outlines.insert(connection, analysis)
        rechecks.add(connection, video_id, rechecks.OTHER_VIDEOS)
        _set_status(connection, video_id, was.status, was.error)


def forget_video(connection: Connection, video_id: str) -> None:
    connection.execute(damaged_videos.delete().filter_by(video_id=video_id))


def is_marked(catalog: Catalog, video_id: str) -> bool:
    with catalog.reading() as connection:
        return connection.execute(select(damaged_videos).filter_by(video_id=video_id)).first() is not None


def marked_videos(catalog: Catalog) -> list[str]:
    with catalog.reading() as connection:
        return list(connection.scalars(select(damaged_videos.c.video_id).order_by(damaged_videos.c.video_id)))


def mark_entry(catalog: Catalog, entry_id: str, blob: str) -> bool:
    """Return False if the entry has gone, or is marked already."""
    with catalog.writing() as connection:
        if not jobs.lock_entries(connection, (entries.c.entry_id == entry_id) & IS_KEPT):
            return False
        insert = insert_new(connection, damaged_entries).returning(damaged_entries.c.entry_id)
        if is_new := bool(connection.execute(insert, {"entry_id": entry_id, "blob": blob}).all()):
            jobs.audit_entries(connection, audit.SYSTEM, "entry.damaged", [entry_id], blob=blob)
        return is_new


def unmark_entry(catalog: Catalog, entry_id: str, contents: EntryContents | None = None) -> None:
    """Take back an entry whose blobs were put back, or made anew as `contents`. It then looks back."""
    this = entries.c.entry_id == entry_id
    with catalog.writing() as connection:
        jobs.lock_entries(connection, this)
        if not connection.execute(damaged_entries.delete().filter_by(entry_id=entry_id)).rowcount:
            return
        if contents is not None:
            stored = entry_contents.update().filter_by(entry_id=entry_id)
            connection.execute(stored.values(features=contents.SerializeToString()))
        jobs.schedule(connection, this & IS_MATCHING, must_look_back=True)


def look_back_again(catalog: Catalog, entry_ids: Iterable[str]) -> None:
    with catalog.writing() as connection:
        for entry_id in sorted(entry_ids):
            jobs.schedule(connection, (entries.c.entry_id == entry_id) & IS_MATCHING, must_look_back=True)


def owe_checks(
    connection: Connection, video_id: str, entry_ids: Collection[str], matched_ids: Collection[str]
) -> None:
    """Note the entries that a video was checked without. One that was mended meanwhile looks back again.

    The rows of the entries that it matched are taken with theirs, in one order, which prevents deadlock.
    """
    jobs.lock_entries(connection, entries.c.entry_id.in_([*entry_ids, *matched_ids]))
    if rechecks.OTHER_VIDEOS in entry_ids:
        rechecks.add(connection, video_id, rechecks.OTHER_VIDEOS)
    for entry_id in jobs.lock_entries(connection, entries.c.entry_id.in_(entry_ids) & IS_MATCHING):
        rechecks.add(connection, video_id, entry_id)
        if not connection.execute(select(damaged_entries).filter_by(entry_id=entry_id)).first():
            jobs.schedule(connection, entries.c.entry_id == entry_id, must_look_back=True)


def marked_entries(catalog: Catalog) -> dict[str, str]:
    """Return the damaged blob of each marked entry, by the entry's id."""
    with catalog.reading() as connection:
        return {row.entry_id: row.blob for row in connection.execute(_DAMAGED_ENTRIES)}


def stored_contents(catalog: Catalog, entry_id: str) -> EntryContents | None:
    """Return an entry's contents, even if it is marked."""
    with catalog.reading() as connection:
        stored = connection.scalar(select(entry_contents.c.features).filter_by(entry_id=entry_id))
    return None if stored is None else EntryContents.FromString(stored)


def release_video(catalog: Catalog, video_id: str, entry_id: str) -> None:
    """Judge a video again, now that it is no longer owed a check against an entry."""
    with catalog.writing() as connection:
        lock(connection, {video_id})
        rechecks.remove(connection, video_id, entry_id)
        issuing.issue(connection, video_id)


def _set_status(connection: Connection, video_id: str, status: int, error: str) -> None:
    connection.execute(videos.update().filter_by(video_id=video_id).values(status=status, error=error))
    issuing.issue(connection, video_id)
