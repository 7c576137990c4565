"""Pairs of videos that a person has said do not match. A dismissal lasts until either video's bytes go."""

from sqlalchemy import Connection, select

from resight.copies import recorded_copies
from resight.errors import RequestError
from resight.matches import match_events
from resight.storage.catalog import audit, listing, videos
from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.schema import dismissals, matches
from resight.storage.catalog.videos import lock


def dismiss(catalog: Catalog, video_id: str, other_video_id: str, actor: str) -> int:
    """Retract every object match and the copy between two videos, for good. Return how many there were."""
    between = match_events.involving(video_id) & match_events.involving(other_video_id)
    sides = [(video_id, other_video_id), (other_video_id, video_id)]
    with catalog.writing() as connection:
        lock(connection, {video_id, other_video_id})
        rows = [{"video_id": one, "other_video_id": other} for one, other in sides]
        connection.execute(insert_new(connection, dismissals), rows)
        audit.add(connection, actor, "matches.dismiss", video_id, other_video_id=other_video_id)
        match_events.publish(connection, between, retracted=True)
        retracted = connection.execute(matches.delete().where(between)).rowcount
        return retracted + recorded_copies.retract(connection, video_id, other_video_id)


def dismissed_with(catalog: Catalog, video_id: str) -> set[str]:
    with catalog.reading() as connection:
        return read(connection, video_id)


def read(connection: Connection, video_id: str) -> set[str]:
    return set(
        connection.scalars(select(dismissals.c.other_video_id).where(dismissals.c.video_id == video_id))
    )


def forget(connection: Connection, video_id: str) -> None:
    either_side = (dismissals.c.video_id == video_id) | (dismissals.c.other_video_id == video_id)
    connection.execute(dismissals.delete().where(either_side))


def dismiss_matches(catalog: Catalog, video_id: str, other_video_id: str, actor: str) -> int:
    """Return how many matches were retracted."""
    if video_id == other_video_id:
        raise RequestError(f"a dismissal takes two videos, and both ids name {video_id}")
    for each in (video_id, other_video_id):
        if listing.status_of(catalog, each) is None:
            raise videos.unknown_video(each)
    return dismiss(catalog, video_id, other_video_id, actor)
