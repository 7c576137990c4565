"""The matches that recommendation services may see. These are the busiest queries, so each is built once."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Double,
    Integer,
    Select,
    Text,
    and_,
    bindparam,
    or_,
    select,
    true,
    union_all,
)

from resight.copies import recorded_copies
from resight.damage.index_guard import require_whole
from resight.settings import Settings
from resight.storage.catalog import analyses, listing
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.schema import matches, videos
from resight.storage.catalog.videos import EXISTS, RECOMMENDABLE, unknown_video
from resight.storage.stores import Stores
from resight.v1.match_pb2 import Matches


@dataclass(frozen=True, slots=True)
class MatchCursor:
    """The last match of a page. Matches that come or go meanwhile shift no other."""

    score: float = float("inf")
    match_id: str = ""


START = MatchCursor()


def _follows(row: Any) -> ColumnElement[bool]:
    score = bindparam("score", type_=Double)
    return and_(row.score <= score, or_(row.score < score, row.match_id > bindparam("match_id")))


def _seen_from(own: str, other: str) -> Select[Any]:
    """A pair is stored once. `own` and `other` are the prefixes of each side's columns."""
    pair = matches.c
    return (
        select(
            pair.match_id,
            pair[f"{own}object_id"].label("object_id"),
            pair[f"{own}label"].label("label"),
            pair[f"{other}video_id"].label("other_video_id"),
            pair[f"{other}object_id"].label("other_object_id"),
            pair[f"{other}label"].label("other_label"),
            pair.score,
        )
        .join(videos, videos.c.video_id == pair[f"{other}video_id"])
        .where(pair[f"{own}video_id"] == bindparam("video_id", type_=Text), RECOMMENDABLE)
        .where(_follows(pair))
    )


_BOTH_SIDES = union_all(_seen_from("", "other_"), _seen_from("other_", ""))
_BEST = (
    _BOTH_SIDES.order_by(_BOTH_SIDES.selected_columns.score.desc(), _BOTH_SIDES.selected_columns.match_id)
    .limit(bindparam("limit", type_=Integer))
    .subquery()
)
_PAGE = (
    select(videos.c.status, _BEST)
    .select_from(videos.outerjoin(_BEST, true()))
    .where(videos.c.video_id == bindparam("video_id", type_=Text), EXISTS)
    .order_by(_BEST.c.score.desc(), _BEST.c.match_id)
)
_COPY = recorded_copies.ROWS.selected_columns
_COPIES = (
    recorded_copies.ROWS.join(videos, videos.c.video_id == _COPY.other_video_id)
    .where(_COPY.video_id == bindparam("video_id", type_=Text), RECOMMENDABLE)
    .where(_follows(_COPY))
    .order_by(_COPY.score.desc(), _COPY.match_id)
    .limit(bindparam("limit", type_=Integer))
)


def matches_of(
    catalog: Catalog, video_id: str, after: MatchCursor = START, limit: int = 2**31 - 1
) -> Matches | None:
    """A video's next object matches and copies, up to `limit` of each, or None if there is no such video."""
    values = {"video_id": video_id, "score": after.score, "match_id": after.match_id, "limit": limit}
    with catalog.reading() as connection:
        rows = connection.execute(_PAGE, values).all()
        copied = connection.execute(_COPIES, values).all()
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
                confident=True,
            )
    return found


_NO_LIMIT = 2**31 - 1


def all_matches(
    video_id: str, top: int | None, withheld_too: bool, settings: Settings, stores: Stores
) -> Matches:
    if top is not None and top < 1:
        raise ValueError(f"top must be at least 1, not {top}")
    catalog = stores.catalog
    if (status := listing.status_of(catalog, video_id)) is None:
        raise unknown_video(video_id)
    from resight.videos import browsing

    read = browsing.matches_of if withheld_too else matches_of
    found = read(catalog, video_id, START, _NO_LIMIT) or Matches()
    found.video_id, found.status = video_id, status
    for match in found.objects:
        match.confident = True  # no other is recorded
    if top is not None:
        from resight.matches.candidates import best_first, find_candidates

        require_whole("objects", settings, stores)
        majors = analyses.majors_of(catalog, video_id)
        candidates = find_candidates(majors, top, settings, stores, only_recommendable=not withheld_too)
        found.ClearField("objects")
        found.objects.extend(sorted((each.match for each in candidates), key=best_first))
    return found
