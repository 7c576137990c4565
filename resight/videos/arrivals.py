"""Requests that are queued, and that no worker has taken up yet."""

from sqlalchemy import select

from resight.storage.catalog import audit
from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.schema import videos
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_DELETED, STATUS_PENDING, STATUS_UNSPECIFIED
from resight.videos import revisions
from resight.videos.fetching.roots import without_secrets


def note(catalog: Catalog, upload: Upload, actor: str = "") -> None:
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
    revisions.describe(catalog, upload)
