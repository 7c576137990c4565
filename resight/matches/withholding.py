"""Keeps a video out of recommendations from when it can first be matched until its verdict allows it."""

from sqlalchemy import Connection, select

from resight.copies import recorded_copies
from resight.matches import match_events
from resight.storage.catalog import outbox
from resight.storage.catalog.database import VIDEO_ID
from resight.storage.catalog.schema import videos

_IS_WITHHELD = select(videos.c.withheld).where(videos.c.video_id == VIDEO_ID)


def set_withheld(connection: Connection, video_id: str, withheld: bool) -> None:
    """Withhold or release a video, and tell the topic. The caller holds the video's row."""
    if bool(connection.scalar(_IS_WITHHELD, {"video_id": video_id})) == withheld:
        return
    if withheld:
        publish_all(connection, video_id, retracted=True)
    connection.execute(videos.update().where(videos.c.video_id == video_id), {"withheld": withheld})
    if not withheld:
        publish_all(connection, video_id, retracted=False)


def publish_all(connection: Connection, video_id: str, *, retracted: bool) -> None:
    """Publish a video's matches and copies that now stand, or retract those that soon will not."""
    if outbox.is_kept(connection):
        match_events.publish(connection, match_events.involving(video_id), retracted=retracted)
        recorded_copies.publish(connection, recorded_copies.involving(video_id), retracted=retracted)
