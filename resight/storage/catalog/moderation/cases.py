"""Looking verdicts up: by video, and in the orders in which moderators work through them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, bindparam, func, select, tuple_

from resight.storage.catalog.database import Catalog
from resight.storage.catalog.moderation.tables import verdicts
from resight.storage.catalog.schema import videos
from resight.storage.catalog.videos import EXISTS, PAGE
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK, ACTION_REVIEW, Verdict

View = Literal["open", "decided", "block", "review", "allow"]
"""The review queue, oldest first; or those with a decision or an action, latest first."""

_ACTIONS = {"block": ACTION_BLOCK, "review": ACTION_REVIEW, "allow": ACTION_ALLOW}
_OF_VIDEOS = (
    select(videos.c.video_id, videos.c.status, videos.c.revision, verdicts.c.action, verdicts.c.verdict)
    .outerjoin(verdicts, verdicts.c.video_id == videos.c.video_id)
    .where(EXISTS)
    .order_by(videos.c.video_id)
)
_OF_VIDEO = _OF_VIDEOS.where(videos.c.video_id == bindparam("video_id"))


@dataclass(frozen=True, slots=True)
class Place:
    """Of a verdict in a view. Verdicts that come or go meanwhile shift no other."""

    at: float
    video_id: str


def read(connection: Connection, video_id: str) -> Verdict | None:
    """None if there is no such video. A pending one has no action."""
    row = connection.execute(_OF_VIDEO, {"video_id": video_id}).first()
    return None if row is None else _message(*row)


def of_video(catalog: Catalog, video_id: str) -> Verdict | None:
    with catalog.reading() as connection:
        return read(connection, video_id)


def of_videos(catalog: Catalog, video_ids: Collection[str]) -> list[Verdict]:
    """In order of id, less those that are unknown."""
    with catalog.reading() as connection:
        return [
            _message(*row) for row in connection.execute(_OF_VIDEOS.where(videos.c.video_id.in_(video_ids)))
        ]


def page(catalog: Catalog, after: str, limit: int) -> list[Verdict]:
    """Of every video, in order of id."""
    with catalog.reading() as connection:
        rows = connection.execute(_OF_VIDEOS.where(videos.c.video_id > after).limit(limit))
        return [_message(*row) for row in rows]


def every(catalog: Catalog) -> Iterator[Verdict]:
    after = ""
    while some := page(catalog, after, PAGE):
        yield from some
        after = some[-1].video_id


def in_view(catalog: Catalog, view: View, after: Place | None, limit: int) -> list[tuple[Place, Verdict]]:
    at = {"open": verdicts.c.opened_at, "decided": verdicts.c.decided_at}.get(view, verdicts.c.changed_at)
    query = select(at, verdicts.c.video_id, verdicts.c.verdict).limit(limit)
    query = query.where(verdicts.c.action == _ACTIONS[view] if view in _ACTIONS else at.is_not(None))
    place, last = tuple_(at, verdicts.c.video_id), after and (after.at, after.video_id)
    if view == "open":
        query = (query.where(place > last) if last else query).order_by(at, verdicts.c.video_id)
    else:
        query = (query.where(place < last) if last else query).order_by(at.desc(), verdicts.c.video_id.desc())
    with catalog.reading() as connection:
        rows = connection.execute(query).all()
    return [(Place(time_s, video_id), Verdict.FromString(stored)) for time_s, video_id, stored in rows]


def backlog(catalog: Catalog, most: int | None = None) -> tuple[int, float | None]:
    """How many videos are in the review queue, counting no further than `most`, and since when."""
    waiting = select(verdicts.c.opened_at).where(verdicts.c.opened_at.is_not(None))
    counted = waiting.order_by(verdicts.c.opened_at).limit(most).subquery()
    with catalog.reading() as connection:
        count, since = connection.execute(select(func.count(), func.min(counted.c.opened_at))).one()
    return count, since


def _message(video_id: str, status: int, revision: int, action: int | None, stored: bytes) -> Verdict:
    if action is None:
        return Verdict(video_id=video_id, status=status, revision=revision)  # type: ignore[arg-type]
    return Verdict.FromString(stored)
