"""Looks verdicts up by video, and in the orders in which moderators work through them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, exists, func, select, tuple_

from resight.moderation.texts import ACTIONS, UNFILTERED, Filter, View
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.moderation_schema import entries, evidence, verdicts
from resight.storage.catalog.schema import videos
from resight.storage.catalog.videos import EXISTS, PAGE
from resight.v1.moderation_pb2 import (
    ACTION_ALLOW,
    ACTION_BLOCK,
    ACTION_REVIEW,
    ENTRY_STATE_HELD,
    Action,
    Verdict,
)

_OF_VIDEOS = (
    select(videos.c.video_id, videos.c.status, videos.c.revision, videos.c.uploader_id)
    .add_columns(verdicts.c.action, verdicts.c.verdict)
    .outerjoin(verdicts, verdicts.c.video_id == videos.c.video_id)
    .where(EXISTS)
    .order_by(videos.c.video_id)
)
_OF_VIDEO = _OF_VIDEOS.where(videos.c.video_id == bindparam("video_id"))
_UPLOADER = select(videos.c.uploader_id).where(videos.c.video_id == verdicts.c.video_id).scalar_subquery()
_BEFORE_VIDEOS = 0.0
"""The rank in the place of a suspended entry, which leads the review queue. Its id stands for a video's."""
_SUSPENDED = select(entries.c.entry_id).where(entries.c.state == ENTRY_STATE_HELD)


@dataclass(frozen=True, slots=True)
class Place:
    """The place of a verdict in a view. Verdicts that come or go meanwhile shift no other."""

    at: float
    video_id: str


class CaseId(NamedTuple):
    """What a moderator decides: a video, or an entry that matched a flood."""

    kind: Literal["video", "entry"]
    subject: str


def read(connection: Connection, video_id: str) -> Verdict | None:
    """Return a video's verdict, or None if there is no such video. A pending one has no action."""
    row = connection.execute(_OF_VIDEO, {"video_id": video_id}).first()
    return None if row is None else _message(row)


def of_video(catalog: Catalog, video_id: str) -> Verdict | None:
    with catalog.reading() as connection:
        return read(connection, video_id)


def of_videos(catalog: Catalog, video_ids: Collection[str]) -> list[Verdict]:
    """Return the verdicts of some videos in order of id, leaving out those that are unknown."""
    with catalog.reading() as connection:
        return list(map(_message, connection.execute(_OF_VIDEOS.where(videos.c.video_id.in_(video_ids)))))


def page(catalog: Catalog, after: str, limit: int, only: Filter = UNFILTERED) -> list[Verdict]:
    """Return a page of every video's verdicts, in order of id."""
    with catalog.reading() as connection:
        query = _OF_VIDEOS.where(videos.c.video_id > after, *_conditions(only, videos.c.video_id))
        return list(map(_message, connection.execute(query.limit(limit))))


def every(catalog: Catalog) -> Iterator[Verdict]:
    after = ""
    while some := page(catalog, after, PAGE):
        yield from some
        after = some[-1].video_id


def in_view(
    catalog: Catalog, view: View, only: Filter, after: Place | None, limit: int
) -> list[tuple[Place, Verdict]]:
    query = _places(view, only, after).add_columns(verdicts.c.verdict, _UPLOADER).limit(limit)
    with catalog.reading() as connection:
        rows = connection.execute(query).all()
    return [
        (Place(rank, video_id), _issued(stored, uploader_id)) for rank, video_id, stored, uploader_id in rows
    ]


def place_of(catalog: Catalog, view: View, case: CaseId) -> Place | None:
    """Return a case's place, or None if it is not in the view."""
    with catalog.reading() as connection:
        if case.kind == "video":
            row = connection.execute(
                _places(view, UNFILTERED).where(verdicts.c.video_id == case.subject)
            ).first()
            return None if row is None else Place(row[0], row.video_id)
        is_suspended = connection.scalar(_SUSPENDED.where(entries.c.entry_id == case.subject))
    return Place(_BEFORE_VIDEOS, case.subject) if is_suspended and view == "open" else None


def beyond(
    connection: Connection, view: View, only: Filter, place: Place | None, limit: int, backwards: bool
) -> list[CaseId]:
    """List the cases that follow a place in a view, or that precede it, nearest first."""
    rows = connection.execute(_places(view, only, place, backwards).limit(limit))
    of_videos = [CaseId("video", row.video_id) for row in rows]
    has_entries = view == "open" and not only.uploader_id
    of_entries = _suspended_beyond(connection, only.bank, place, limit, backwards) if has_entries else []
    return (of_videos + of_entries if backwards else of_entries + of_videos)[:limit]


def backlog(catalog: Catalog, most: int | None = None) -> tuple[int, float | None]:
    """Count the videos in the review queue, up to `most`, and say since when the oldest has waited."""
    waiting = select(verdicts.c.opened_at).where(verdicts.c.opened_at.is_not(None))
    counted = waiting.order_by(verdicts.c.opened_at).limit(most).subquery()
    with catalog.reading() as connection:
        count, since = connection.execute(select(func.count(), func.min(counted.c.opened_at))).one()
    return count, since


def changed_since(catalog: Catalog, time_s: float) -> dict[Action.ValueType, int]:
    """Count the verdicts that changed since a time, by action. Each count reads one stretch of an index."""
    recent = select(func.count()).where(verdicts.c.changed_at > time_s)
    with catalog.reading() as connection:
        return {
            action: connection.execute(recent.where(verdicts.c.action == action)).scalar_one()
            for action in (ACTION_ALLOW, ACTION_REVIEW, ACTION_BLOCK)
        }


def _rank_in(view: View) -> ColumnElement[float]:
    return {"open": verdicts.c.queue_rank, "decided": verdicts.c.decided_at}.get(view, verdicts.c.changed_at)


def _conditions(only: Filter, video_id: ColumnElement[str]) -> Iterator[ColumnElement[bool]]:
    if only.bank:
        of_bank = evidence.join(entries, entries.c.entry_id == evidence.c.entry_id)
        yield (
            exists().select_from(of_bank).where(evidence.c.video_id == video_id, entries.c.bank == only.bank)
        )
    if only.uploader_id:
        uploads = videos.alias()
        yield video_id.in_(select(uploads.c.video_id).where(uploads.c.uploader_id == only.uploader_id))
    if only.reviewer:
        yield verdicts.c.appealed_from.is_distinct_from(only.reviewer)


def _places(
    view: View, only: Filter, after: Place | None = None, backwards: bool = False
) -> Select[float, str]:
    at = _rank_in(view)
    query = select(at, verdicts.c.video_id).where(*_conditions(only, verdicts.c.video_id))
    query = query.where(verdicts.c.action == ACTIONS[view] if view in ACTIONS else at.is_not(None))
    place, last = tuple_(at, verdicts.c.video_id), after and (after.at, after.video_id)
    if (view == "open") != backwards:
        return (query.where(place > last) if last else query).order_by(at, verdicts.c.video_id)
    return (query.where(place < last) if last else query).order_by(at.desc(), verdicts.c.video_id.desc())


def _suspended_beyond(
    connection: Connection, bank: str, place: Place | None, limit: int, backwards: bool
) -> list[CaseId]:
    entry_id, query = entries.c.entry_id, _SUSPENDED.limit(limit)
    if bank:
        query = query.where(entries.c.bank == bank)
    if place and place.at == _BEFORE_VIDEOS:
        query = query.where(entry_id < place.video_id if backwards else entry_id > place.video_id)
    elif place and not backwards:
        return []
    ids = connection.scalars(query.order_by(entry_id.desc() if backwards else entry_id))
    return [CaseId("entry", each) for each in ids]


def _message(row: Row[*tuple[Any, ...]]) -> Verdict:
    if row.action is None:
        return Verdict(
            video_id=row.video_id, status=row.status, revision=row.revision, uploader_id=row.uploader_id
        )
    return _issued(row.verdict, row.uploader_id)


def _issued(stored: bytes, uploader_id: str | None) -> Verdict:
    verdict = Verdict.FromString(stored)
    verdict.uploader_id = uploader_id or ""
    return verdict
