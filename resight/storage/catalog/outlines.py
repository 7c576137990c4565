"""What a check for copies reads of a video: its length, shots and strip, without its boxes."""

from collections.abc import Iterator

from sqlalchemy import Connection, bindparam, select

from resight.storage.catalog.database import VIDEO_ID, Catalog
from resight.storage.catalog.schema import outlines, videos
from resight.storage.catalog.videos import FIRST_SEEN
from resight.storage.messages import AnalysedVideo
from resight.v1.analysis_pb2 import Media
from resight.v1.stored_pb2 import Outline

PAGE = 64
"""The number of outlines that are read at once. An hour's frame hashes take 10 MB."""

_OUTLINE = select(outlines.c.shots).where(outlines.c.video_id == VIDEO_ID)
_SAME_BYTES = (
    select(videos.c.video_id, videos.c.revision)
    .join(outlines, outlines.c.video_id == videos.c.video_id)
    .where(videos.c.sha256 == bindparam("sha256"), videos.c.video_id != VIDEO_ID)
)
_EARLIEST = _SAME_BYTES.order_by(FIRST_SEEN, videos.c.video_id).limit(1)
_LAST_FIRST = _SAME_BYTES.order_by(FIRST_SEEN.desc(), videos.c.video_id.desc())


def insert(connection: Connection, video: AnalysedVideo) -> None:
    """Call this within the transaction that stores the analysis."""
    if video.media.strip:
        outline = Outline(media=video.media, shots=video.shots)
        outline.upload.video_id, outline.upload.revision = video.upload.video_id, video.upload.revision
        row = {"video_id": outline.upload.video_id, "shots": outline.SerializeToString()}
        connection.execute(outlines.insert(), row)


def add_hashes(catalog: Catalog, outline: Outline, hashes: Media) -> None:
    """Give hashes to a video that was stored without them, unless it has been replaced meanwhile."""
    this = outlines.c.video_id == outline.upload.video_id
    with catalog.writing() as connection:
        stored = Outline.FromString(
            connection.scalar(select(outlines.c.shots).where(this).with_for_update()) or b""
        )
        if stored.upload == outline.upload:
            stored.media.MergeFrom(hashes)
            connection.execute(outlines.update().where(this).values(shots=stored.SerializeToString()))


def remove(connection: Connection, video_id: str) -> None:
    connection.execute(outlines.delete().where(outlines.c.video_id == video_id))


def outline_of(catalog: Catalog, video_id: str) -> Outline | None:
    """Return None if the video has no strip, or no longer any results."""
    with catalog.reading() as connection:
        stored = connection.scalar(_OUTLINE, {"video_id": video_id})
    return None if stored is None else Outline.FromString(stored)


def every(catalog: Catalog) -> Iterator[Outline]:
    """Yield the outline of each stored video, with no transaction held between pages."""
    query, after = select(outlines).order_by(outlines.c.video_id).limit(PAGE), ""
    while True:
        with catalog.reading() as connection:
            rows = connection.execute(query.where(outlines.c.video_id > after)).all()
        if not rows:
            return
        yield from (Outline.FromString(row.shots) for row in rows)
        after = rows[-1].video_id


def with_same_bytes(catalog: Catalog, video_id: str, sha256: str, latest: int) -> dict[str, int]:
    """Return the revisions of other videos with these bytes: the earliest, and so many of the latest."""
    values = {"video_id": video_id, "sha256": sha256}
    with catalog.reading() as connection:
        if rows := connection.execute(_EARLIEST, values).all():
            rows = [*rows, *connection.execute(_LAST_FIRST.limit(latest), values)]
    return {row.video_id: row.revision for row in rows}
