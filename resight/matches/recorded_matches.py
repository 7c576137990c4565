"""Writes object matches to the catalog and the matches topic, under ids that a replay gives again.

An arrival changes its neighbours' backgrounds, so their pairs are scored again: a match is retracted once its
appearance proves common, and recorded once it proves rare. Each write runs inside the caller's transaction,
which holds the rows of the videos concerned.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, select, union

from resight.matches import backgrounds, match_events
from resight.matches.backgrounds import Background, Neighbour, Neighbourhood, ObjectName, name_of, pair_scores
from resight.settings.reid import ReidSettings
from resight.storage.catalog.analyses import ObjectKey
from resight.storage.catalog.background_schema import near_pairs
from resight.storage.catalog.database import IDS, VIDEO_ID
from resight.storage.catalog.schema import matches
from resight.v1.analysis_pb2 import Tracklet
from resight.v1.match_pb2 import ObjectMatch

MAX_RESCORED = 2000
"""One arrival scores at most this many earlier pairs again, the most distant first."""
SCORE_TOLERANCE = 0.02
"""A recorded score is replaced, and published again, once it is this far out."""

_PAIR_FIELDS = [column.name for column in matches.columns if column.name != "score"]
_PAIRS = select(near_pairs, matches.c.score).outerjoin(matches, matches.c.match_id == near_pairs.c.match_id)
_PAIRS_OF_VIDEOS = (
    _PAIRS.where(near_pairs.c.video_id.in_(IDS) | near_pairs.c.other_video_id.in_(IDS))
    .order_by(near_pairs.c.distance.desc(), near_pairs.c.match_id)
    .limit(MAX_RESCORED)
)
_PAIRS_BY_ID = _PAIRS.where(near_pairs.c.match_id.in_(IDS))
_FOUND_BY_VIDEO = union(
    *(select(table.c.match_id).where(table.c.video_id == VIDEO_ID) for table in (matches, near_pairs))
)
_DROP_PAIRS = near_pairs.delete().where(near_pairs.c.match_id.in_(IDS))
_SET_SCORE = matches.update().where(matches.c.match_id == bindparam("id"))


def object_id(video_id: str, first: Tracklet) -> str:
    """Name an object by its first box, whether its video was analysed or took over an analysis."""
    box = first.boxes[0]
    identity = repr((video_id, first.label, box.time_s, box.x, box.y, box.w, box.h))
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


def match_id(one: ObjectKey, other: ObjectKey) -> str:
    """Name a match alike from both of its sides."""
    pair = sorted((key.video_id, key.object_id) for key in (one, other))
    return hashlib.sha256(json.dumps(pair).encode()).hexdigest()[:32]


def videos_to_lock(connection: Connection, found: Sequence[Neighbourhood]) -> set[str]:
    """Return the videos whose rows `record` needs: the neighbours, and those paired with any that changes."""
    video_ids = backgrounds.videos_in(found)
    stored = backgrounds.read(connection, video_ids)
    pairs = _affected_pairs(connection, stored, backgrounds.after_arrival(connection, found, stored))
    return video_ids.union(*map(_videos_of, pairs))


def record(
    connection: Connection,
    found: Sequence[Neighbourhood],
    matchable: Container[tuple[str, int]],
    locked: Collection[str],
) -> list[ObjectMatch]:
    """Record what one video's objects found, in place of what they found earlier.

    Only neighbours whose video's id and revision are in `matchable` count. Return the matches that are new,
    best first: not those that the other video recorded first, but also earlier pairs that have proved rare.
    """
    if not found:
        return []
    video_id, settings = found[0].key.video_id, found[0].settings
    found = [_among(own, matchable) for own in found]
    stored = backgrounds.read(connection, locked)
    changed = backgrounds.after_arrival(connection, found, stored)
    backgrounds.write(connection, changed, stored)

    own_ids = _replace_pairs(connection, video_id, _near_pairs(found, stored | changed))
    pairs = [
        *_affected_pairs(connection, stored, changed),
        *connection.execute(_PAIRS_BY_ID, {"ids": own_ids}),
    ]
    locked_pairs = {pair.match_id: pair for pair in pairs if all(each in locked for each in _videos_of(pair))}
    new = _rescore(connection, locked_pairs.values(), stored | changed, settings.reid)
    return sorted(new, key=attrgetter("score"), reverse=True)


def retract(connection: Connection, video_id: str, other_video_id: str | None = None) -> int:
    """Remove all of a video's matches, or only those with one other video. Return how many there were."""
    which, near = match_events.involving(video_id), _pairs_involving(video_id)
    if other_video_id is not None:
        which &= match_events.involving(other_video_id)
        near &= _pairs_involving(other_video_id)
    retracted = _retract(connection, which)
    connection.execute(near_pairs.delete().where(near))
    return retracted


def _retract(connection: Connection, which: ColumnElement[bool]) -> int:
    match_events.publish(connection, which, retracted=True)
    return connection.execute(matches.delete().where(which)).rowcount


def _pairs_involving(video_id: str) -> ColumnElement[bool]:
    return (near_pairs.c.video_id == video_id) | (near_pairs.c.other_video_id == video_id)


def _videos_of(pair: Row[Any]) -> tuple[str, str]:
    return pair.video_id, pair.other_video_id


def _among(own: Neighbourhood, matchable: Container[tuple[str, int]]) -> Neighbourhood:
    kept = [each for each in own.neighbours if (each.key.video_id, each.key.revision) in matchable]
    return replace(own, neighbours=kept)


def _affected_pairs(
    connection: Connection, stored: Mapping[ObjectName, Background], changed: Mapping[ObjectName, Background]
) -> Sequence[Row[Any]]:
    affected = {
        name[0]
        for name, now in changed.items()
        if name not in stored or (stored[name].scale, stored[name].nearest) != (now.scale, now.nearest)
    }
    return connection.execute(_PAIRS_OF_VIDEOS, {"ids": list(affected)}).all()


def _near_pairs(
    found: Sequence[Neighbourhood], known: Mapping[ObjectName, Background]
) -> list[dict[str, Any]]:
    """Return the rows of the pairs that match or may come to, capped for each object and for the video.

    Each other video's nearest pair is kept before any one's second, so that none crowds out the rest.
    """
    reid, matching = found[0].settings.reid, found[0].settings.matching

    def may_match(own: Neighbourhood, other: Neighbour) -> bool:
        names = name_of(own.key), name_of(other.key)
        _, highest = pair_scores(names, other.distance, other.by_face, known, reid.scoring)
        return highest >= reid.confident_score and not other.ruled_out

    rows = [
        {
            "match_id": match_id(own.key, other.key),
            "video_id": own.key.video_id,
            "object_id": own.key.object_id,
            "label": own.label,
            "other_video_id": other.key.video_id,
            "other_object_id": other.key.object_id,
            "other_label": other.label,
            "distance": other.distance,
            "by_face": other.by_face,
        }
        for own in found
        for other in sorted(own.neighbours, key=lambda each: each.distance)[: matching.candidates]
        if may_match(own, other)
    ]
    seen: Counter[str] = Counter()

    def rank_in_its_video(row: dict[str, Any]) -> int:
        seen[row["other_video_id"]] += 1
        return seen[row["other_video_id"]]

    nearest_first = sorted(rows, key=lambda row: (row["distance"], row["match_id"]))
    return sorted(nearest_first, key=rank_in_its_video)[: matching.matches_per_video]


def _replace_pairs(connection: Connection, video_id: str, rows: Sequence[dict[str, Any]]) -> list[str]:
    """Store a video's pairs and return their ids. Drop any that it found earlier and no longer does."""
    ids = [row["match_id"] for row in rows]
    if lost := set(connection.scalars(_FOUND_BY_VIDEO, {"video_id": video_id})).difference(ids):
        _retract(connection, matches.c.match_id.in_(lost))
    connection.execute(_DROP_PAIRS, {"ids": [*lost, *ids]})
    if rows:
        connection.execute(near_pairs.insert(), rows)
    return ids


def _rescore(
    connection: Connection,
    pairs: Collection[Row[Any]],
    known: Mapping[ObjectName, Background],
    settings: ReidSettings,
) -> list[ObjectMatch]:
    """Make the matches among these pairs agree with the backgrounds, publish that, and return the new."""
    new: list[dict[str, Any]] = []
    rescored, lost, out_of_reach = [], [], []
    for pair in pairs:
        names = (pair.video_id, pair.object_id), (pair.other_video_id, pair.other_object_id)
        score, highest = pair_scores(names, pair.distance, pair.by_face, known, settings.scoring)
        if highest < settings.confident_score:
            out_of_reach.append(pair.match_id)
        if score < settings.confident_score:
            lost += [] if pair.score is None else [pair.match_id]
        elif pair.score is None:
            new.append({name: getattr(pair, name) for name in _PAIR_FIELDS} | {"score": score})
        elif abs(score - pair.score) >= SCORE_TOLERANCE:
            rescored.append({"id": pair.match_id, "score": score})
    if lost:
        _retract(connection, matches.c.match_id.in_(lost))
    if out_of_reach:
        connection.execute(_DROP_PAIRS, {"ids": out_of_reach})
    if new:
        connection.execute(matches.insert(), new)
    if rescored:
        connection.execute(_SET_SCORE, rescored)
    if published := [*(row["match_id"] for row in new), *(row["id"] for row in rescored)]:
        match_events.publish(connection, matches.c.match_id.in_(published))
    return [
        ObjectMatch(confident=True, **{name: row[name] for name in row if name != "video_id"}) for row in new
    ]
