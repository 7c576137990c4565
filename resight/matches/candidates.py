"""Finds and scores the objects of other videos that may be the same as a video's own."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from typing import TypeVar

from resight.copies import groups
from resight.matches import backgrounds, dismissals, recorded_matches
from resight.matches.backgrounds import Background, Neighbour, Neighbourhood, ObjectName, name_of, pair_scores
from resight.matches.embeddings import current_majors, read_appearance
from resight.matches.faces import face_index
from resight.matches.match_listing import best_first
from resight.models.arrays import Array
from resight.settings import Settings
from resight.settings.reid import MatchingSettings
from resight.storage.catalog import listing
from resight.storage.catalog.analyses import MajorObject, ObjectKey
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Embedding
from resight.v1.match_pb2 import ObjectMatch
from resight.vision.reid.kinds import kind_of
from resight.vision.reid.similarity import ObjectAppearance, are_other_people, by_face, distances_to

_KEY_ORDER = attrgetter("video_id", "revision", "object_id")

SPARE = 1.25
"""The index is asked for this multiple of the hits wanted, since a few more cost less than a second query."""
WIDENING = 4
"""A query that left too few neighbours is repeated for this multiple of its hits."""
MAX_NEIGHBOURS = 4000
"""The index is searched this far past copies of one clip, and past videos that an answer may not name."""

_Query = TypeVar("_Query")


def best_matches(
    majors: Sequence[MajorObject], top: int, settings: Settings, stores: Stores, *, withheld_too: bool = False
) -> list[ObjectMatch]:
    """Return each object's `top` candidates, best first. By default they are all recommendable."""
    found = find_neighbours(majors, settings, stores, at_least=top, only_recommendable=not withheld_too)
    return best_among(found, top, stores)


def best_among(found: Sequence[Neighbourhood], top: int, stores: Stores) -> list[ObjectMatch]:
    """Score neighbours as their matches would be recorded now, and return each object's `top`, best first."""
    with stores.catalog.reading() as connection:
        known = backgrounds.read(connection, backgrounds.videos_in(found))
        if any(name_of(own.key) not in known for own in found):
            known = backgrounds.after_arrival(connection, found, {}) | known
    ranked = (sorted((_match(own, each, known) for each in own.neighbours), key=best_first) for own in found)
    return sorted((match for matches in ranked for match in matches[:top]), key=best_first)


def find_neighbours(
    majors: Sequence[MajorObject],
    settings: Settings,
    stores: Stores,
    *,
    at_least: int = 0,
    only_recommendable: bool = False,
) -> list[Neighbourhood]:
    """Return the objects of other videos that lie nearest to each of one video's major objects."""
    if not majors:
        return []
    # While the model is being changed an object has embeddings of both, with those in force first.
    video_id, model_id = majors[0].key.video_id, majors[0].embeddings[0].model_id
    limit = max(at_least, settings.matching.candidates)
    hits = HitFilter(video_id, limit, settings.matching, stores, only_recommendable)
    proposed: dict[str, set[ObjectKey]] = {major.key.object_id: set() for major in majors}
    embeddings = [one for major in majors for one in major.embeddings if one.model_id == model_id]

    def by_appearance(some: Sequence[Embedding], count: int) -> list[list[ObjectKey]]:
        return [[hit.key for hit in each] for each in stores.index().nearest(some, count, video_id)]

    for embedding, keys in hits.of(embeddings, by_appearance):
        proposed[embedding.object_id].update(keys)

    faces: dict[ObjectKey, Array] = {}
    if index := face_index(settings, stores):
        faces = index.of(major.key for major in majors if kind_of(major.label) == "person")

        def by_their_faces(some: Sequence[ObjectKey], count: int) -> list[list[ObjectKey]]:
            return [index.nearest(faces[key], count, video_id) for key in some]

        for key, keys in hits.of(list(faces), by_their_faces):
            proposed[key.object_id].update(keys)
        faces |= index.of({other for key in faces for other in proposed[key.object_id]})
    return measure_candidates(majors, proposed, faces, settings, stores)


def measure_candidates(
    majors: Sequence[MajorObject],
    proposed: Mapping[str, set[ObjectKey]],
    faces: Mapping[ObjectKey, Array],
    settings: Settings,
    stores: Stores,
) -> list[Neighbourhood]:
    """Measure the distance to each of the objects proposed for an object id that is still current."""
    model_id = majors[0].embeddings[0].model_id
    others = current_majors(stores.catalog, chain.from_iterable(proposed.values()))
    appearances = {
        key: appearance
        for key, other in others.items()
        if (appearance := _appearance(other, model_id, faces)).views
    }

    found = []
    for major in majors:
        own = _appearance(major, model_id, faces)
        near = sorted(proposed[major.key.object_id] & appearances.keys(), key=_KEY_ORDER)
        distances = distances_to(own, [appearances[key] for key in near], settings.reid.scoring)
        neighbours = [
            Neighbour(
                key,
                others[key].label,
                appearances[key].kind,
                distance,
                by_face(own, appearances[key]),
                are_other_people(own, appearances[key], distance, settings.reid.scoring),
            )
            for key, distance in zip(near, distances.tolist(), strict=True)
        ]
        found.append(Neighbourhood(major.key, major.label, own.kind, neighbours, settings))
    return found


class HitFilter:
    """Filters the index's hits: it skips dismissed videos, and lets no group of copies take every place."""

    def __init__(
        self, video_id: str, limit: int, settings: MatchingSettings, stores: Stores, only_recommendable: bool
    ) -> None:
        self._limit, self._settings, self._catalog = limit, settings, stores.catalog
        self._only_recommendable = only_recommendable
        self._dismissed = dismissals.dismissed_with(stores.catalog, video_id)

    def of(
        self, queries: Sequence[_Query], nearest: Callable[[Sequence[_Query], int], list[list[ObjectKey]]]
    ) -> Iterator[tuple[_Query, list[ObjectKey]]]:
        """Yield each query with its neighbours. While too many hits are skipped, ask again for more."""
        count = int(SPARE * self._limit)
        while queries:
            answers, short = nearest(queries, count), []
            videos = {key.video_id for keys in answers for key in keys} - self._dismissed
            if self._only_recommendable:
                videos = listing.recommendable(self._catalog, videos)
            earliest = groups.earliest_of(self._catalog, videos)
            for query, keys in zip(queries, answers, strict=True):
                kept = list(self._thinned([key for key in keys if key.video_id in videos], earliest))
                if len(kept) < self._limit and len(keys) == count < MAX_NEIGHBOURS:
                    short.append(query)
                else:
                    yield query, kept[: self._limit]
            queries, count = short, min(WIDENING * count, MAX_NEIGHBOURS)

    def _thinned(self, keys: Sequence[ObjectKey], earliest: dict[str, str]) -> Iterator[ObjectKey]:
        taken: Counter[str | None] = Counter()
        for key in keys:
            group = earliest.get(key.video_id)
            taken[group] += 1
            if group is None or taken[group] <= self._settings.places_a_group:
                yield key


def _appearance(major: MajorObject, model_id: str, faces: Mapping[ObjectKey, Array]) -> ObjectAppearance:
    views = [read_appearance(one) for one in major.embeddings if one.model_id == model_id]
    return ObjectAppearance(major.label, views, faces.get(major.key))


def _match(own: Neighbourhood, other: Neighbour, known: Mapping[ObjectName, Background]) -> ObjectMatch:
    score, _ = pair_scores(
        (name_of(own.key), name_of(other.key)),
        other.distance,
        other.by_face,
        known,
        own.settings.reid.scoring,
    )
    if other.ruled_out:  # It keeps its rank among the doubtful, and cannot reach the confident.
        score *= own.settings.reid.confident_score
    return ObjectMatch(
        match_id=recorded_matches.match_id(own.key, other.key),
        object_id=own.key.object_id,
        label=own.label,
        other_video_id=other.key.video_id,
        other_object_id=other.key.object_id,
        other_label=other.label,
        score=score,
        confident=score >= own.settings.reid.confident_score,
    )
