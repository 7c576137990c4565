"""What a check for copies reads of a video: its length, shots and strip, without its boxes."""

from sqlalchemy import Connection, bindparam, select

from resight.storage.catalog.database import Catalog
from resight.storage.catalog.schema import outlines, videos
from resight.storage.catalog.videos import FIRST_SEEN
from resight.storage.messages import AnalysedVideo
from resight.v1.stored_pb2 import Outline

_OUTLINE = select(outlines.c.shots).where(outlines.c.video_id == bindparam("video_id"))


def insert(connection: Connection, video: AnalysedVideo) -> None:
    """Call this within the transaction that stores the analysis."""
    if video.media.strip:
        outline = Outline(media=video.media, shots=video.shots)
        outline.upload.video_id, outline.upload.revision = video.upload.video_id, video.upload.revision
        row = {"video_id": outline.upload.video_id, "shots": outline.SerializeToString()}
        connection.execute(outlines.insert(), row)


def remove(connection: Connection, video_id: str) -> None:
    connection.execute(outlines.delete().where(outlines.c.video_id == video_id))


def outline_of(catalog: Catalog, video_id: str) -> Outline | None:
    """Return None if the video has no strip, or no longer any results."""
    with catalog.reading() as connection:
        stored = connection.scalar(_OUTLINE, {"video_id": video_id})
    return None if stored is None else Outline.FromString(stored)


def with_same_bytes(catalog: Catalog, video_id: str, sha256: str, latest: int) -> dict[str, int]:
    """Return the revisions of other videos with these bytes: the earliest, and so many of the latest."""
    query = (
        select(videos.c.video_id, videos.c.revision)
        .join(outlines, outlines.c.video_id == videos.c.video_id)
        .where(videos.c.sha256 == sha256, videos.c.video_id != video_id)
    )
    with catalog.reading() as connection:
        rows = connection.execute(query.order_by(FIRST_SEEN, videos.c.video_id).limit(1)).all()
        if rows:
            last_first = query.order_by(FIRST_SEEN.desc(), videos.c.video_id.desc())
            rows = [*rows, *connection.execute(last_first.limit(latest))]
    return {row.video_id: row.revision for row in rows}
