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
from resight.matches.match_listing import best_first
from resight.matches.recorded_matches import MatchCandidate
from resight.models.arrays import Array
from resight.settings import Settings
from resight.settings.reid import MatchingSettings
from resight.storage.catalog import listing
from resight.storage.catalog.analyses import MajorObject, ObjectKey
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Embedding
from resight.v1.match_pb2 import ObjectMatch
from resight.vision.reid.kinds import kind_of
from resight.vision.reid.similarity import ObjectAppearance, scores

_KEY_ORDER = attrgetter("video_id", "revision", "object_id")

SPARE = 1.25
"""The index is asked for this multiple of the hits wanted, since a few more cost less than a second query."""
WIDENING = 4
"""A query that left too few neighbours is repeated for this multiple of its hits."""
MAX_NEIGHBOURS = 4000
"""The index is searched this far past copies of one clip, and past videos that an answer may not name."""

_Query = TypeVar("_Query")


def matches_to_record(
    majors: Sequence[MajorObject], settings: Settings, stores: Stores
) -> list[MatchCandidate]:
    """Return the confident candidates, capped for each object and for the video.

    Each other video's best match is kept before any one's second, so that none crowds out the rest.
    """
    found = find_candidates(majors, settings.matching.candidates, settings, stores)
    seen: Counter[str] = Counter()

    def rank_in_its_video(candidate: MatchCandidate) -> int:
        seen[candidate.match.other_video_id] += 1
        return seen[candidate.match.other_video_id]

    def merit(candidate: MatchCandidate) -> tuple[float, str]:
        return best_first(candidate.match)

    round_robin = sorted(
        sorted((each for each in found if each.match.confident), key=merit), key=rank_in_its_video
    )
    return sorted(round_robin[: settings.matching.matches_per_video], key=merit)


def best_matches(
    majors: Sequence[MajorObject], top: int, settings: Settings, stores: Stores, *, withheld_too: bool = False
) -> list[ObjectMatch]:
    """Return each object's `top` candidates, best first. By default they are all recommendable."""
    found = find_candidates(majors, top, settings, stores, only_recommendable=not withheld_too)
    return sorted((each.match for each in found), key=best_first)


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

    def by_appearance(some: Sequence[Embedding], count: int) -> list[list[ObjectKey]]:
        return [[hit.key for hit in hits] for hits in stores.index().nearest(some, count, video_id)]

    for embedding, keys in neighbours.of(embeddings, by_appearance):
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
    """Score the objects proposed for each object id that are still current, and return the `top` best."""
    model_id = majors[0].embeddings[0].model_id
    others = current_majors(stores.catalog, chain.from_iterable(proposed.values()))
    appearances = {
        key: appearance
        for key, other in others.items()
        if (appearance := _appearance(other, model_id, faces)).views
    }

    candidates = []
    for major in majors:
        near = sorted(proposed[major.key.object_id] & appearances.keys(), key=_KEY_ORDER)
        found = scores(
            _appearance(major, model_id, faces), [appearances[key] for key in near], settings.reid.scoring
        )
        ranked = sorted(zip(near, found.tolist(), strict=True), key=lambda pair: -pair[1])
        candidates += [_candidate(major, others[key], score, settings) for key, score in ranked[:top]]
    return candidates


class Neighbours:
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
