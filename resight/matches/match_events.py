"""Writes match events. A match stands on the topic while both of its videos are recommendable."""

from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, exists, select

from resight.storage.catalog import outbox
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.schema import matches, videos
from resight.storage.catalog.videos import PAGE, RECOMMENDABLE
from resight.v1.events_pb2 import MatchEvent
from resight.v1.match_pb2 import ObjectMatch

TOPIC = "matches"


def is_recommendable(video_id: ColumnElement[str]) -> ColumnElement[bool]:
    """This condition holds if a video may appear in another's recommendations."""
    return ~exists().where(videos.c.video_id == video_id, ~RECOMMENDABLE)


_STANDING = (
    select(matches)
    .where(is_recommendable(matches.c.video_id), is_recommendable(matches.c.other_video_id))
    .order_by(matches.c.match_id)
)


def involving(video_id: str) -> ColumnElement[bool]:
    return (matches.c.video_id == video_id) | (matches.c.other_video_id == video_id)


def publish(connection: Connection, which: ColumnElement[bool], *, retracted: bool = False) -> None:
    """Publish the chosen matches that stand. Call this after they come to stand, or before they stop."""
    if not outbox.is_kept(connection):
        return
    # Whoever is changing the other video holds these rows too. So wait, and only then see what stands.
    connection.execute(select(matches.c.match_id).where(which).order_by(matches.c.match_id).with_for_update())
    events = _events(connection.execute(_STANDING.where(which)), retracted)
    outbox.add(connection, TOPIC, ((event.video_id, event) for event in events))


def standing(catalog: Catalog) -> Iterator[MatchEvent]:
    """Yield the events that a reader of the whole topic would hold, without their sequence numbers."""
    after = ""
    while True:
        with catalog.reading() as connection:
            page = connection.execute(_STANDING.where(matches.c.match_id > after).limit(PAGE)).all()
        yield from _events(page, retracted=False)
        if len(page) < PAGE:
            return
        after = page[-1].match_id


def _seen_from(video_id: str, row: Row[Any]) -> ObjectMatch:
    """Describe a row of `matches` from the side of one of its videos."""
    ours, theirs = ("", "other_") if row.video_id == video_id else ("other_", "")
    return ObjectMatch(
        match_id=row.match_id,
        object_id=getattr(row, f"{ours}object_id"),
        label=getattr(row, f"{ours}label"),
        other_video_id=getattr(row, f"{theirs}video_id"),
        other_object_id=getattr(row, f"{theirs}object_id"),
        other_label=getattr(row, f"{theirs}label"),
        score=row.score,
        confident=True,
    )


def _events(rows: Iterable[Row[Any]], retracted: bool) -> Iterator[MatchEvent]:
    for row in rows:
        for video_id in (row.video_id, row.other_video_id):
            match = _seen_from(video_id, row)
            yield MatchEvent(
                video_id=video_id,
                match_id=match.match_id,
                other_video_id=match.other_video_id,
                retracted=retracted,
                object=None if retracted else match,
            )
