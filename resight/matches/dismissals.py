"""Keeps the pairs of videos that a person has said do not match, until either video's bytes go."""

from sqlalchemy import Connection, select

from resight.copies import recorded_copies
from resight.errors import RequestError
from resight.identifiers import unknown_video
from resight.matches import recorded_matches
from resight.storage.catalog import audit, listing
from resight.storage.catalog.database import VIDEO_ID, Catalog, insert_new
from resight.storage.catalog.schema import dismissals
from resight.storage.catalog.videos import lock

_OF_VIDEO = select(dismissals.c.other_video_id).where(dismissals.c.video_id == VIDEO_ID)


def dismiss_matches(catalog: Catalog, video_id: str, other_video_id: str, actor: str) -> int:
    """Check that the ids name two known videos, dismiss the pair, and return how many matches it had."""
    if video_id == other_video_id:
        raise RequestError(f"a dismissal takes two videos, and both ids name {video_id}")
    for each in (video_id, other_video_id):
        if listing.status_of(catalog, each) is None:
            raise unknown_video(each)
    return dismiss(catalog, video_id, other_video_id, actor)


def dismiss(catalog: Catalog, video_id: str, other_video_id: str, actor: str) -> int:
    """Retract every object match and the copy between two videos, for good. Return how many there were."""
    sides = [(video_id, other_video_id), (other_video_id, video_id)]
    with catalog.writing() as connection:
        lock(connection, {video_id, other_video_id})
        rows = [{"video_id": one, "other_video_id": other} for one, other in sides]
        connection.execute(insert_new(connection, dismissals), rows)
        audit.add(connection, actor, "matches.dismiss", video_id, other_video_id=other_video_id)
        retracted = recorded_matches.retract(connection, video_id, other_video_id)
        return retracted + recorded_copies.retract(connection, video_id, other_video_id)


def dismissed_with(catalog: Catalog, video_id: str) -> set[str]:
    with catalog.reading() as connection:
        return read(connection, video_id)


def read(connection: Connection, video_id: str) -> set[str]:
    return set(connection.scalars(_OF_VIDEO, {"video_id": video_id}))


def forget(connection: Connection, video_id: str) -> None:
    either_side = (dismissals.c.video_id == video_id) | (dismissals.c.other_video_id == video_id)
    connection.execute(dismissals.delete().where(either_side))
