"""Sound that could not be read makes a video partial, but only once there is a sound to find in it."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from resight.moderation.verdicts import issuing
from resight.storage.catalog.database import IDS, Catalog, rows_for
from resight.storage.catalog.moderation_schema import IS_MATCHING, entries
from resight.storage.catalog.schema import analyses, videos
from resight.storage.catalog.videos import lock
from resight.v1.analysis_pb2 import Media
from resight.v1.moderation_pb2 import KIND_SOUND
from resight.v1.stored_pb2 import Analysis
from resight.v1.video_pb2 import STATUS_DONE, STATUS_PARTIAL, STATUS_PENDING

_BANKED = select(entries.c.entry_id).where(entries.c.kind == KIND_SOUND, IS_MATCHING).limit(1)
_NOT_YET_PARTIAL = select(videos.c.video_id).where(
    videos.c.video_id.in_(IDS), videos.c.status.in_((STATUS_PENDING, STATUS_DONE))
)


def partial_cause(connection: Connection, media: Media) -> str:
    """Say why a video is partial, if it is. The caller holds its row."""
    is_needed = bool(media.sound.partial_cause and connection.scalar(_BANKED))
    return media.partial_cause or (media.sound.partial_cause if is_needed else "")


def make_partial(catalog: Catalog, video_ids: Collection[str]) -> None:
    """Judge some videos again. One that is still pending sees the entry when it finishes."""
    for (video_id,) in list(rows_for(catalog, _NOT_YET_PARTIAL, video_ids)):
        with catalog.writing() as connection:
            if lock(connection, {video_id})[video_id].status != STATUS_DONE:
                continue
            stored = connection.scalar(select(analyses.c.features).filter_by(video_id=video_id))
            if cause := partial_cause(connection, Analysis.FromString(stored or b"").media):
                this = videos.update().where(videos.c.video_id == video_id)
                connection.execute(this, {"status": STATUS_PARTIAL, "error": cause})
                issuing.issue(connection, video_id)
