"""Finds and scores the objects of other videos that may be the same as a video's own."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from typing import TypeVar

from resight.copies import groups
from resight.matches import dismissals, recorded_matches
from resight.matches.embeddings import current_majors, read_appearance
from resight.matches.faces import face_index
from resight.matches.recorded_matches import MatchCandidate
from resight.models.arrays import Array
from resight.settings import Settings
from resight.settings.service import MatchingSettings
from resight.storage.catalog import listing
from resight.storage.catalog.analyses import MajorObject, ObjectKey
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Embedding
from resight.v1.match_pb2 import ObjectMatch
from resight.vision.reid.kinds import kind_of
from resight.vision.reid.similarity import ObjectAppearance, scores

_KEY_ORDER = attrgetter("video_id", "revision", "object_id")


def find_candidates(
    majors: Sequence[MajorObject],
    top: int,
    settings: Settings,
    stores: Stores,
    *,
    only_recommendable: bool = False,
) -> list[MatchCandidate]:
    """Return the `top` best candidates of each of one video's major objects, confident or not."""
    if not majors:
        return []
    # While the model is being changed an object has embeddings of both, with those in force first.
    video_id, model_id = majors[0].key.video_id, majors[0].embeddings[0].model_id
    limit = max(top, settings.matching.candidates)
    neighbours = Neighbours(video_id, limit, settings.matching, stores, only_recommendable)
    proposed: dict[str, set[ObjectKey]] = {major.key.object_id: set() for major in majors}
    embeddings = [one for major in majors for one in major.embeddings if one.model_id == model_id]

    def by_look(some: Sequence[Embedding], count: int) -> list[list[ObjectKey]]:
        return [[hit.key for hit in hits] for hits in stores.index().nearest(some, count, video_id)]

    for embedding, keys in neighbours.of(embeddings, by_look):
        proposed[embedding.object_id].update(keys)

    faces: dict[ObjectKey, Array] = {}
    if index := face_index(settings, stores):
        faces = index.of(major.key for major in majors if kind_of(major.label) == "person")

        def by_face(some: Sequence[ObjectKey], count: int) -> list[list[ObjectKey]]:
            return [index.nearest(faces[key], count, video_id) for key in some]

        for key, keys in neighbours.of(list(faces), by_face):
            proposed[key.object_id].update(keys)
        faces |= index.of({other for key in faces for other in proposed[key.object_id]})
    return score_candidates(majors, proposed, faces, top, settings, stores)


def score_candidates(
    majors: Sequence[MajorObject],
    proposed: Mapping[str, set[ObjectKey]],
    faces: Mapping[ObjectKey, Array],
    top: int,
    settings: Settings,
    stores: Stores,
) -> list[MatchCandidate]:
    """The `top` best of those proposed for each object's id that are still current."""
    model_id = majors[0].embeddings[0].model_id
    others = current_majors(stores.catalog, chain.from_iterable(proposed.values()))
    likenesses = {
        key: likeness
        for key, other in others.items()
        if (likeness := _likeness(other, model_id, faces)).looks
    }

    candidates = []
    for major in majors:
        near = sorted(proposed[major.key.object_id] & likenesses.keys(), key=_KEY_ORDER)
        found = scores(
            _likeness(major, model_id, faces), [likenesses[key] for key in near], settings.reid.scoring
        )
        ranked = sorted(zip(near, found.tolist(), strict=True), key=lambda pair: -pair[1])
        candidates += [_candidate(major, others[key], score, settings) for key, score in ranked[:top]]
    return candidates


def best_matches(
    majors: Sequence[MajorObject], top: int, settings: Settings, stores: Stores
) -> list[ObjectMatch]:
    """Each object's `top` candidates among the videos that recommendations may name, best first."""
    found = find_candidates(majors, top, settings, stores, only_recommendable=True)
    return sorted((each.match for each in found), key=best_first)


def matches_to_record(
    majors: Sequence[MajorObject], settings: Settings, stores: Stores
) -> list[MatchCandidate]:
    """The confident candidates, capped for each object and for the video.

    Each other video's best match is kept before any one's second, so that none crowds out the rest.
    """
    found = find_candidates(majors, settings.matching.candidates, settings, stores)
    seen: Counter[str] = Counter()

    def turn(candidate: MatchCandidate) -> int:
        seen[candidate.match.other_video_id] += 1
        return seen[candidate.match.other_video_id]

    def merit(candidate: MatchCandidate) -> tuple[float, str]:
        return best_first(candidate.match)

    in_turns = sorted(sorted((each for each in found if each.match.confident), key=merit), key=turn)
    return sorted(in_turns[: settings.matching.matches_per_video], key=merit)


def best_first(match: ObjectMatch) -> tuple[float, str]:
    """A sort key that orders equal scores the same way every time."""
    return -match.score, match.match_id


def _likeness(major: MajorObject, model_id: str, faces: Mapping[ObjectKey, Array]) -> ObjectAppearance:
    looks = [read_appearance(one) for one in major.embeddings if one.model_id == model_id]
    return ObjectAppearance(major.label, looks, faces.get(major.key))


def _candidate(major: MajorObject, other: MajorObject, score: float, settings: Settings) -> MatchCandidate:
    match = ObjectMatch(
        match_id=recorded_matches.match_id(major.key, other.key),
        object_id=major.key.object_id,
        label=major.label,
        other_video_id=other.key.video_id,
        other_object_id=other.key.object_id,
        other_label=other.label,
        score=score,
        confident=score >= settings.reid.confident_score,
    )
    return MatchCandidate(match, other.key.revision)


SPARE = 1.25
"""A few more hits than are wanted cost less than a second query."""
WIDENING = 4

_Query = TypeVar("_Query")


class Neighbours:
    """Passes over dismissed videos, and so many copies of one clip as would crowd the rest out."""

    def __init__(
        self, video_id: str, limit: int, settings: MatchingSettings, stores: Stores, only_recommendable: bool
    ) -> None:
        self._limit, self._settings, self._catalog = limit, settings, stores.catalog
        self._only_nameable = only_recommendable
        self._dismissed = dismissals.dismissed_with(stores.catalog, video_id)

    def of(
        self, queries: Sequence[_Query], nearest: Callable[[Sequence[_Query], int], list[list[ObjectKey]]]
    ) -> Iterator[tuple[_Query, list[ObjectKey]]]:
        """Each query with its neighbours. It is asked again, for more, while too many are passed over."""
        count = int(SPARE * self._limit)
        while queries:
            answers, short = nearest(queries, count), []
            videos = {key.video_id for keys in answers for key in keys} - self._dismissed
            if self._only_nameable:
                videos = listing.recommendable(self._catalog, videos)
            earliest = groups.earliest_of(self._catalog, videos)
            for query, keys in zip(queries, answers, strict=True):
                kept = list(self._thinned([key for key in keys if key.video_id in videos], earliest))
                if len(kept) < self._limit and len(keys) == count < self._settings.most_neighbours:
                    short.append(query)
                else:
                    yield query, kept[: self._limit]
            queries, count = short, min(WIDENING * count, self._settings.most_neighbours)

    def _thinned(self, keys: Sequence[ObjectKey], earliest: dict[str, str]) -> Iterator[ObjectKey]:
        taken: Counter[str | None] = Counter()
        for key in keys:
            group = earliest.get(key.video_id)
            taken[group] += 1
            if group is None or taken[group] <= self._settings.places_a_group:
                yield key
