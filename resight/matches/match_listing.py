"""Reads a video's recorded object matches and copies, best first, for every front end.

By default a list names only recommendable videos. With `withheld_too` it names private and flagged ones too.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Double,
    Executable,
    Integer,
    Select,
    Text,
    bindparam,
    select,
    true,
    union_all,
)

from resight import paging
from resight.copies import recorded_copies
from resight.damage.index_guard import require_whole
from resight.identifiers import unknown_video
from resight.settings import Settings
from resight.storage.catalog import analyses
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.schema import matches, videos
from resight.storage.catalog.videos import EXISTS, RECOMMENDABLE
from resight.storage.stores import Stores
from resight.v1.match_pb2 import Copy, Matches, ObjectMatch

_NO_LIMIT = 2**31 - 1


@dataclass(frozen=True, slots=True)
class MatchCursor:
    """A cursor names the last match of a page, so matches that come or go meanwhile shift no other."""

    score: float = float("inf")
    match_id: str = ""

    @classmethod
    def from_token(cls, token: str) -> "MatchCursor":
        return cls(*paging.read_token(token, float, str) if token else ())


START = MatchCursor()


def all_matches(
    video_id: str, top: int | None, withheld_too: bool, settings: Settings, stores: Stores
) -> Matches:
    """List all of a video's matches. With `top`, search anew for so many candidates of each object."""
    if top is not None and top < 1:
        raise ValueError(f"top must be at least 1, not {top}")
    found = matches_of(stores.catalog, video_id, withheld_too=withheld_too)
    if found is None:
        raise unknown_video(video_id)
    if top is not None:
        from resight.matches.candidates import best_matches  # slow to import

        require_whole("objects", settings, stores)
        majors = analyses.majors_of(stores.catalog, video_id)
        found.ClearField("objects")
        found.objects.extend(best_matches(majors, top, settings, stores, withheld_too=withheld_too))
    return found


def matches_of(
    catalog: Catalog,
    video_id: str,
    after: MatchCursor = START,
    limit: int = _NO_LIMIT,
    *,
    withheld_too: bool = False,
    only_id: str | None = None,
) -> Matches | None:
    """Read a video's next object matches and copies, up to `limit` of each, or the one with `only_id`.

    Return None if there is no such video.
    """
    values = {"video_id": video_id, "score": after.score, "match_id": after.match_id, "limit": limit}
    with catalog.reading() as connection:
        rows, copied = (
            connection.execute(query, values | {"only_id": only_id}).all()
            for query in _queries(withheld_too, only_one=only_id is not None)
        )
    if not rows:
        return None
    found = Matches(video_id=video_id, status=rows[0].status, copies=map(recorded_copies.message, copied))
    for _, match_id, object_id, label, other_video_id, other_object_id, other_label, score in rows:
        if match_id is not None:
            found.objects.add(
                match_id=match_id,
                object_id=object_id,
                label=label,
                other_video_id=other_video_id,
                other_object_id=other_object_id,
                other_label=other_label,
                score=score,
                confident=True,  # no other match is recorded
            )
    return found


def ranked(found: Matches | None) -> list[ObjectMatch | Copy]:
    """Put object matches and copies in one list, best first."""
    return sorted([*found.objects, *found.copies], key=best_first) if found else []


def best_first(match: ObjectMatch | Copy) -> tuple[float, str]:
    """This sort key orders equal scores the same way every time, as the queries do."""
    return -match.score, match.match_id


@cache
def _queries(withheld_too: bool, only_one: bool) -> tuple[Executable, Executable]:
    """Build the query for a video's status and object matches, and that for its copies.

    They are the busiest queries of all, so each is built once.
    """
    video_id, score = bindparam("video_id", type_=Text), bindparam("score", type_=Double)
    limit = bindparam("limit", type_=Integer)

    def narrowed(query: Select[Any], own_id: ColumnElement[str]) -> Select[Any]:
        row = query.selected_columns
        follows = (row.score <= score) & ((row.score < score) | (row.match_id > bindparam("match_id")))
        query = query.where(own_id == video_id, row.match_id == bindparam("only_id") if only_one else follows)
        if withheld_too:
            return query
        return query.join(videos, videos.c.video_id == row.other_video_id).where(RECOMMENDABLE)

    def seen_from(own: str, other: str) -> Select[Any]:
        """A pair is stored once. `own` and `other` are the prefixes of each side's columns."""
        pair = matches.c
        query = select(
            pair.match_id,
            *(pair[own + name].label(name) for name in ("object_id", "label")),
            *(pair[other + name].label(f"other_{name}") for name in ("video_id", "object_id", "label")),
            pair.score,
        )
        return narrowed(query, pair[f"{own}video_id"])

    both = union_all(seen_from("", "other_"), seen_from("other_", ""))
    side, copy = both.selected_columns, recorded_copies.ROWS.selected_columns
    best = both.order_by(side.score.desc(), side.match_id).limit(limit).subquery()
    return (
        select(videos.c.status, best)
        .select_from(videos.outerjoin(best, true()))
        .where(videos.c.video_id == video_id, EXISTS)
        .order_by(best.c.score.desc(), best.c.match_id),
        narrowed(recorded_copies.ROWS, copy.video_id).order_by(copy.score.desc(), copy.match_id).limit(limit),
    )
