"""Writes object matches to the catalog and the matches topic, under ids that a replay gives again.

Each write runs inside the caller's transaction, which holds the rows of the videos concerned.
"""

import hashlib
import json
from collections.abc import Container, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from resight.matches import match_events
from resight.storage.catalog.analyses import ObjectKey
from resight.storage.catalog.database import insert_new
from resight.storage.catalog.schema import matches
from resight.v1.analysis_pb2 import Tracklet
from resight.v1.match_pb2 import ObjectMatch

_MATCH_FIELDS = [column.name for column in matches.columns if column.name != "video_id"]


@dataclass(frozen=True, slots=True)
class MatchCandidate:
    """A candidate is a match, with the revision of the other video that it was found in."""

    match: ObjectMatch
    other_revision: int


def object_id(video_id: str, first: Tracklet) -> str:
    """Name an object by its first box, whether its video was analysed or took over an analysis."""
    box = first.boxes[0]
    identity = repr((video_id, first.label, box.time_s, box.x, box.y, box.w, box.h))
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


def match_id(one: ObjectKey, other: ObjectKey) -> str:
    """Name a match alike from both of its sides."""
    pair = sorted((key.video_id, key.object_id) for key in (one, other))
    return hashlib.sha256(json.dumps(pair).encode()).hexdigest()[:32]


def record(
    connection: Connection,
    video_id: str,
    candidates: Sequence[MatchCandidate],
    matchable: Container[tuple[str, int]],
) -> list[ObjectMatch]:
    """Record and return the candidates whose other video's id and revision are in `matchable`."""
    kept = [one.match for one in candidates if (one.match.other_video_id, one.other_revision) in matchable]
    if kept:
        rows = [{name: getattr(match, name) for name in _MATCH_FIELDS} for match in kept]
        insert = insert_new(connection, matches).values(video_id=video_id).returning(matches.c.match_id)
        match_events.publish(connection, matches.c.match_id.in_(connection.scalars(insert, rows).all()))
    return kept


def replace(
    connection: Connection,
    video_id: str,
    candidates: Sequence[MatchCandidate],
    matchable: Container[tuple[str, int]],
) -> None:
    """Record the candidates in place of the matches that this video found earlier."""
    found_by_it = matches.c.video_id == video_id
    lost = found_by_it & matches.c.match_id.not_in([each.match.match_id for each in candidates])
    match_events.publish(connection, lost, retracted=True)
    connection.execute(matches.delete().where(found_by_it))
    record(connection, video_id, candidates, matchable)


def retract(connection: Connection, video_id: str, other_video_id: str | None = None) -> int:
    """Remove all of a video's matches, or only those with one other video. Return how many there were."""
    which = match_events.involving(video_id)
    if other_video_id is not None:
        which &= match_events.involving(other_video_id)
    match_events.publish(connection, which, retracted=True)
    return connection.execute(matches.delete().where(which)).rowcount
