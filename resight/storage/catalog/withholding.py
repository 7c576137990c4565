"""Keeps a video out of recommendations from when it can first be matched until its verdict allows it."""

from sqlalchemy import Connection, select

from resight.storage.catalog import announcements, copies
from resight.storage.catalog.schema import videos


def set_withheld(connection: Connection, video_id: str, withheld: bool) -> None:
    """The caller holds the video's row."""
    this = videos.c.video_id == video_id
    if bool(connection.scalar(select(videos.c.withheld).where(this))) == withheld:
        return
    if withheld:
        announce_all(connection, video_id, retracted=True)
    connection.execute(videos.update().where(this).values(withheld=withheld))
    if not withheld:
        announce_all(connection, video_id, retracted=False)


def announce_all(connection: Connection, video_id: str, *, retracted: bool) -> None:
    """Publish a video's matches and copies that now stand, or retract those that soon will not."""
    announcements.announce(connection, announcements.involving(video_id), retracted=retracted)
    copies.announce(connection, copies.involving(video_id), retracted=retracted)
