"""Records the checks that a video is still owed, since a store was not whole when it was examined."""

from sqlalchemy import Connection, select

from resight.storage.catalog.database import VIDEO_ID, Catalog, insert_new
from resight.storage.catalog.moderation_schema import IS_MATCHING, banks, entries
from resight.storage.catalog.schema import rechecks
from resight.v1.moderation_pb2 import ACTION_ALLOW

OTHER_VIDEOS = ""
"""This stands for an entry's id if the video was matched while others were being restored to the index,
or if its sound was added after it was matched."""

_FIRST_LEFT_OUT = (
    select(entries.c.name, entries.c.bank, entries.c.entry_id)
    .join(rechecks, rechecks.c.entry_id == entries.c.entry_id)
    .join(banks, banks.c.name == entries.c.bank)
    .where(rechecks.c.video_id == VIDEO_ID, IS_MATCHING, banks.c.action != ACTION_ALLOW, ~banks.c.trial)
    .order_by(entries.c.entry_id)
    .limit(1)
)


def add(connection: Connection, video_id: str, entry_id: str) -> None:
    connection.execute(insert_new(connection, rechecks), {"video_id": video_id, "entry_id": entry_id})


def remove(connection: Connection, video_id: str, entry_id: str) -> None:
    connection.execute(rechecks.delete().filter_by(video_id=video_id, entry_id=entry_id))


def forget(connection: Connection, video_id: str) -> None:
    connection.execute(rechecks.delete().filter_by(video_id=video_id))


def videos_owed(catalog: Catalog, entry_id: str, limit: int, after: str = "") -> list[str]:
    query = select(rechecks.c.video_id).where(rechecks.c.entry_id == entry_id, rechecks.c.video_id > after)
    with catalog.reading() as connection:
        return list(connection.scalars(query.order_by(rechecks.c.video_id).limit(limit)))


def cause(connection: Connection, video_id: str) -> str:
    """Say why a video has not earned `allow`, or nothing if no entry that could flag it was left out."""
    if (entry := connection.execute(_FIRST_LEFT_OUT, {"video_id": video_id}).first()) is None:
        return ""
    return (
        f"it was not checked against the entry {entry.name} ({entry.entry_id}) of the bank {entry.bank}, "
        "whose blobs are damaged: add that entry again, or disable it"
    )
