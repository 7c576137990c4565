"""Recorded copies, and what the matches topic is told of them, by the same rules as of object matches."""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, case, select, tuple_

from resight.copies import groups
from resight.matches import match_events
from resight.matches.match_events import is_recommendable
from resight.storage.catalog import outbox
from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.schema import copies, videos
from resight.storage.catalog.videos import PAGE, first_seen
from resight.v1.events_pb2 import MatchEvent
from resight.v1.match_pb2 import Copy

_OURS, _THEIRS = videos.alias("ours"), videos.alias("theirs")
_OURS_IS_FIRST = tuple_(first_seen(_OURS), _OURS.c.video_id) < tuple_(first_seen(_THEIRS), _THEIRS.c.video_id)
ROWS = (
    select(copies, case((_OURS_IS_FIRST, _OURS.c.video_id), else_=_THEIRS.c.video_id).label("first_video_id"))
    .join(_OURS, _OURS.c.video_id == copies.c.video_id)
    .join(_THEIRS, _THEIRS.c.video_id == copies.c.other_video_id)
)
"""Which video came first is worked out on reading, since a time of upload can come at any moment."""
_STANDING = ROWS.where(is_recommendable(copies.c.video_id), is_recommendable(copies.c.other_video_id))
_KEY = copies.c.video_id, copies.c.other_video_id


@dataclass(frozen=True, slots=True)
class FoundCopy:
    """A copy from each of its sides, with the revision of the other video that it was found in."""

    ours: Copy
    theirs: Copy
    other_revision: int
    whole_sides: int
    """How many of the two videos it covers nearly all of."""


def copy_id(video_id: str, other_video_id: str) -> str:
    """Return a copy's id, which is the same from both of its sides."""
    return hashlib.sha256(json.dumps(sorted((video_id, other_video_id))).encode()).hexdigest()[:32]


def involving(video_id: str) -> ColumnElement[bool]:
    return (copies.c.video_id == video_id) | (copies.c.other_video_id == video_id)


def between(video_id: str, others: Collection[str]) -> ColumnElement[bool]:
    ours, theirs = _KEY
    return ((ours == video_id) & theirs.in_(others)) | ((theirs == video_id) & ours.in_(others))


def record(connection: Connection, video_id: str, found: Sequence[FoundCopy]) -> list[Copy]:
    """Return the new copies: one that the other video found first stays. The caller holds all their rows."""
    if not found:
        return []
    rows = [
        {
            "video_id": one.other_video_id,
            "other_video_id": told.other_video_id,
            "match_id": told.match_id,
            "score": told.score,
            "whole_sides": each.whole_sides,
            "copy": told.SerializeToString(),
        }
        for each in found
        for told, one in ((each.ours, each.theirs), (each.theirs, each.ours))
    ]
    new = set(connection.scalars(insert_new(connection, copies).returning(copies.c.video_id), rows))
    publish(connection, between(video_id, new - {video_id}))
    groups.join(connection, video_id, {each.ours.other_video_id: each.whole_sides for each in found})
    return [each.ours for each in found if each.ours.other_video_id in new]


def withdraw(connection: Connection, video_id: str) -> None:
    """Remove a video's copies, and take it out of its group."""
    publish(connection, involving(video_id), retracted=True)
    groups.leave(connection, video_id)
    connection.execute(copies.delete().where(involving(video_id)))


def retract(connection: Connection, video_id: str, other_video_id: str) -> bool:
    """Remove the copy between two videos, and say whether there was one."""
    pair = between(video_id, [other_video_id])
    publish(connection, pair, retracted=True)
    if existed := connection.execute(copies.delete().where(pair)).rowcount > 0:
        groups.regroup(connection, video_id)
    return existed


def publish(connection: Connection, which: ColumnElement[bool], *, retracted: bool = False) -> None:
    """Put a match event into the outbox for each of some copies, if both of its videos may be named."""
    if outbox.is_kept(connection):
        connection.execute(select(*_KEY).where(which).order_by(*_KEY).with_for_update())
        events = _events(connection.execute(_STANDING.where(which).order_by(*_KEY)), retracted)
        outbox.add(connection, match_events.TOPIC, ((event.video_id, event) for event in events))


def standing(catalog: Catalog) -> Iterator[MatchEvent]:
    """What a reader of the whole topic would hold, without sequences."""
    return _events(
        _paged(catalog, is_recommendable(copies.c.video_id), is_recommendable(copies.c.other_video_id)), False
    )


def of_video(catalog: Catalog, video_id: str) -> Iterator[Copy]:
    """Yield a video's copies, including those with private videos."""
    return map(message, _paged(catalog, copies.c.video_id == video_id))


def across_groups(catalog: Catalog) -> Iterator[tuple[str, Copy]]:
    """For any two groups or lone videos, one copy between them, with its later video and from that side."""
    ours, theirs = (groups.name_of(side) for side in _KEY)
    seen = set()
    for row in _paged(
        catalog, ~_OURS_IS_FIRST, ours != theirs, also=(ours.label("one"), theirs.label("other"))
    ):
        if (pair := frozenset((row.one, row.other))) not in seen:
            seen.add(pair)
            yield row.video_id, message(row)


def among(catalog: Catalog, video_id: str, others: Collection[str]) -> set[str]:
    """Return those of some videos that share a copy with this one."""
    query = select(copies.c.other_video_id).where(
        copies.c.video_id == video_id, copies.c.other_video_id.in_(others)
    )
    with catalog.reading() as connection:
        return set(connection.scalars(query))


def message(row: Row[Any]) -> Copy:
    """Turn a row of `ROWS` into its message."""
    copy = Copy.FromString(row.copy)
    copy.first_video_id = row.first_video_id
    return copy


def _paged(
    catalog: Catalog, *conditions: ColumnElement[bool], also: Sequence[ColumnElement[str]] = ()
) -> Iterator[Row[Any]]:
    """Rows in order of their two ids, with no transaction left open between pages."""
    query = first_page = ROWS.add_columns(*also).where(*conditions).order_by(*_KEY).limit(PAGE)
    while True:
        with catalog.reading() as connection:
            page = connection.execute(query).all()
        yield from page
        if len(page) < PAGE:
            return
        query = first_page.where(tuple_(*_KEY) > (page[-1].video_id, page[-1].other_video_id))


def _events(rows: Iterable[Row[Any]], retracted: bool) -> Iterator[MatchEvent]:
    for row in rows:
        yield MatchEvent(
            video_id=row.video_id,
            match_id=row.match_id,
            other_video_id=row.other_video_id,
            retracted=retracted,
            copy=None if retracted else message(row),
        )
