"""Videos as users are told of them. A deleted video is never among them."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Row, func, select

from resight.storage.catalog.analyses import ObjectKey, played_s
from resight.storage.catalog.database import IDS, Catalog, rows_for
from resight.storage.catalog.schema import analyses, major_objects, videos
from resight.storage.catalog.videos import EXISTS, RECOMMENDABLE, in_utc, problem_of
from resight.v1.stored_pb2 import Analysis
from resight.v1.video_pb2 import STATUS_DELETED, STATUS_DONE, STATUS_FAILED, STATUS_UNSPECIFIED, Status, Video

SAMPLE = 20


_PRESENT = select(videos).where(EXISTS)
_BY_ID = select(videos.c.video_id).where(videos.c.video_id.in_(IDS))
_RECOMMENDABLE = _BY_ID.where(EXISTS, RECOMMENDABLE)
_RECOMMENDABLE_REVISIONS = _RECOMMENDABLE.add_columns(videos.c.revision).where(
    videos.c.status != STATUS_FAILED
)
_UPLOADERS = _BY_ID.add_columns(videos.c.uploader_id)


def page(
    catalog: Catalog, after: str, limit: int, status: Status.ValueType = STATUS_UNSPECIFIED
) -> list[Video]:
    """List the next videos in order of id, without what was found in them."""
    query = _PRESENT.where(videos.c.video_id > after).order_by(videos.c.video_id).limit(limit)
    if status != STATUS_UNSPECIFIED:
        query = query.where(videos.c.status == status)
    with catalog.reading() as connection:
        return [_video(row) for row in connection.execute(query)]


def whole(catalog: Catalog, video_id: str) -> Video | None:
    """Read a video, with what was found in it."""
    query = (
        _PRESENT.add_columns(analyses.c.features)
        .outerjoin(analyses, analyses.c.video_id == videos.c.video_id)
        .where(videos.c.video_id == video_id)
    )
    with catalog.reading() as connection:
        row = connection.execute(query).one_or_none()
    if row is None:
        return None
    found = Analysis.FromString(row.features or b"")
    media = {"duration_s": played_s(found.media), "width": found.media.width, "height": found.media.height}
    return _video(row, shots=found.shots, objects=found.objects, renditions=found.media.renditions, **media)


def status_of(catalog: Catalog, video_id: str) -> Status.ValueType | None:
    with catalog.reading() as connection:
        status = connection.scalar(select(videos.c.status).where(videos.c.video_id == video_id, EXISTS))
    return None if status is None else Status.ValueType(status)


def count(catalog: Catalog) -> int:
    with catalog.reading() as connection:
        return connection.execute(select(func.count()).where(EXISTS)).scalar_one()


def some_finished_objects(catalog: Catalog) -> list[ObjectKey]:
    """Major objects that must be in the index. Their ids are hashes, so the first are a fair sample."""
    majors = major_objects.c
    status = select(videos.c.status).where(videos.c.video_id == majors.video_id).scalar_subquery()
    query = select(majors.video_id, majors.revision, majors.object_id).where(status == STATUS_DONE)
    with catalog.reading() as connection:
        return [ObjectKey(*row) for row in connection.execute(query.order_by(majors.object_id).limit(SAMPLE))]


def recommendable(catalog: Catalog, video_ids: Collection[str]) -> set[str]:
    return {row.video_id for row in rows_for(catalog, _RECOMMENDABLE, video_ids)}


def recommendable_revisions(catalog: Catalog, video_ids: Collection[str]) -> dict[str, int]:
    """Give each recommendable video the revision that belongs in the index."""
    return dict(rows_for(catalog, _RECOMMENDABLE_REVISIONS, video_ids))


def uploaders(catalog: Catalog, video_ids: Collection[str]) -> dict[str, str | None]:
    return {row.video_id: row.uploader_id for row in rows_for(catalog, _UPLOADERS, video_ids)}


def revisions_with_points(catalog: Catalog, video_ids: Collection[str]) -> dict[str, int | None]:
    """Give each video that was ever known the one revision that belongs in the index, if any does."""
    return {
        row.video_id: None if row.status in (STATUS_FAILED, STATUS_DELETED) else row.revision
        for row in rows_for(catalog, _BY_ID.add_columns(videos.c.revision, videos.c.status), video_ids)
    }


def _video(row: Row[Any], **found: Any) -> Video:
    at: Any = row.uploaded_at and in_utc(row.uploaded_at)  # protobuf takes a datetime; its stubs do not
    return Video(
        video_id=row.video_id,
        status=row.status,
        error=problem_of(row.error, row.fetch_error),
        uri=row.uri,
        revision=row.newest_revision,
        uploader_id=row.uploader_id,
        uploaded_at=at,
        visibility=row.visibility,
        **found,
    )
