"""Keeps each major object's background, which every arrival nearby adds to, and the scale that follows.

A group of copies counts as one neighbour, so a viral clip does not make what it shows common.
"""

import hashlib
import struct
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import starmap
from operator import attrgetter, itemgetter

from sqlalchemy import Connection, bindparam, select

from resight.copies import groups
from resight.settings import Settings
from resight.settings.reid import ScoringSettings
from resight.storage.catalog.analyses import ObjectKey
from resight.storage.catalog.background_schema import backgrounds
from resight.storage.catalog.database import IDS, insert_new
from resight.vision.reid.background import (
    SHARED_RANK,
    SHORTEST_SHARE,
    Scale,
    counted,
    is_template,
    local_scale,
    pair_score,
    through_shared,
)
from resight.vision.reid.kinds import Kind

ObjectName = tuple[str, str]
"""A video's id and an object's id name the object."""

MAX_VIDEOS = 5000
"""One arrival changes the backgrounds of at most this many videos, the nearest, however long it is."""

_ENTRY = struct.Struct("<8sd")
"""An entry holds a digest of a neighbour's video id, since the id may have to be erased, and a distance."""
_DISTANCE = itemgetter(1)


@dataclass(frozen=True, slots=True)
class Neighbour:
    key: ObjectKey
    label: str
    kind: Kind
    distance: float
    """It is in radii, before any scaling."""
    by_face: bool = False
    ruled_out: bool = False
    """Another person is part of the background, but is never a match."""


@dataclass(frozen=True, slots=True)
class Neighbourhood:
    """This holds the objects of other videos that lie near a major object, and the settings in force."""

    key: ObjectKey
    label: str
    kind: Kind
    neighbours: Sequence[Neighbour]
    settings: Settings


@dataclass(frozen=True, slots=True)
class Background:
    packed: bytes
    scale: Scale

    @property
    def nearest(self) -> dict[bytes, float]:
        return dict(_ENTRY.iter_unpack(self.packed[: SHARED_RANK * _ENTRY.size]))


_OF_VIDEOS = select(backgrounds).where(backgrounds.c.video_id.in_(IDS))
_UPDATE = backgrounds.update().where(
    backgrounds.c.video_id == bindparam("video"), backgrounds.c.object_id == bindparam("object")
)


def name_of(key: ObjectKey) -> ObjectName:
    return key.video_id, key.object_id


def videos_in(found: Sequence[Neighbourhood]) -> set[str]:
    """Return the id of the video whose objects these are, and the ids of its nearest neighbours."""
    nearest_first = sorted((each for own in found for each in own.neighbours), key=attrgetter("distance"))
    others = list(dict.fromkeys(each.key.video_id for each in nearest_first))[:MAX_VIDEOS]
    return {*others, *(own.key.video_id for own in found)}


def read(connection: Connection, video_ids: Collection[str]) -> dict[ObjectName, Background]:
    """An object has no background while its video is pending, or if an earlier release matched it."""
    return {
        (video_id, object_id): Background(packed, Scale(scale, ceiling))
        for video_id, object_id, packed, scale, ceiling in connection.execute(
            _OF_VIDEOS, {"ids": list(video_ids)}
        )
    }


def after_arrival(
    connection: Connection, found: Sequence[Neighbourhood], stored: Mapping[ObjectName, Background]
) -> dict[ObjectName, Background]:
    """Return a background for each of a video's objects, and those of their neighbours that they change."""
    earliest = groups.read(connection, videos_in(found))

    @cache
    def digest(video_id: str) -> bytes:
        return hashlib.sha256(earliest.get(video_id, video_id).encode()).digest()[:8]

    changed: dict[ObjectName, Background] = {}
    for own in found:
        scoring = own.settings.reid.scoring
        near = [each for each in own.neighbours if not each.by_face]
        entries = [(digest(each.key.video_id), each.distance) for each in near]
        changed[name_of(own.key)] = _background(entries, own.kind, scoring)
        for each in near:
            if before := changed.get(name := name_of(each.key), stored.get(name)):
                entries = [*_ENTRY.iter_unpack(before.packed), (digest(own.key.video_id), each.distance)]
                if (after := _background(entries, each.kind, scoring)) != before:
                    changed[name] = after
    return changed


def write(
    connection: Connection, changed: Mapping[ObjectName, Background], stored: Collection[ObjectName]
) -> None:
    """Store backgrounds. The caller holds their videos' rows, and `stored` names those that exist."""
    updated, new = [], []
    for (video_id, object_id), each in changed.items():
        row = {"neighbours": each.packed, "scale": each.scale.present, "ceiling": each.scale.ceiling}
        if (video_id, object_id) in stored:
            updated.append(row | {"video": video_id, "object": object_id})
        else:
            new.append(row | {"video_id": video_id, "object_id": object_id})
    if updated:
        connection.execute(_UPDATE, updated)
    if new:
        connection.execute(insert_new(connection, backgrounds), new)


def forget(connection: Connection, video_id: str) -> None:
    connection.execute(backgrounds.delete().where(backgrounds.c.video_id == video_id))


def pair_scores(
    names: tuple[ObjectName, ObjectName],
    distance: float,
    by_face: bool,
    known: Mapping[ObjectName, Background],
    scoring: ScoringSettings,
) -> tuple[float, float]:
    """Return a pair's score, and the highest that further neighbours could make it.

    An object with no background takes the other's scale.
    """
    if by_face:
        return (pair_score(distance, 1, 1, scoring),) * 2
    both = [known[name] for name in names if name in known] or [Background(b"", Scale())]
    one, other = both[0], both[-1]
    shortened = through_shared(distance, one.nearest, other.nearest) if len(both) == 2 else distance
    return (
        pair_score(shortened, one.scale.present, other.scale.present, scoring),
        pair_score(SHORTEST_SHARE * distance, one.scale.ceiling, other.scale.ceiling, scoring),
    )


def _background(entries: Iterable[tuple[bytes, float]], kind: Kind, scoring: ScoringSettings) -> Background:
    # Of the entries for one video or group, the nearest is written last, and so is kept.
    nearest_first = sorted(dict(sorted(entries, key=_DISTANCE, reverse=True)).items(), key=_DISTANCE)
    distances = list(map(_DISTANCE, nearest_first))
    scale = Scale(0, 0) if is_template(distances, kind) else local_scale(distances, kind, scoring)
    near, far = counted(distances, scoring)
    return Background(b"".join(starmap(_ENTRY.pack, nearest_first[near] + nearest_first[far])), scale)
