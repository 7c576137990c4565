"""Finds and scores the objects of other videos that may be the same as a video's own."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import astuple

from resight.consumers.embeddings import read_look
from resight.reid.similarity import Likeness, scores
from resight.settings import Settings
from resight.storage.catalog import results
from resight.storage.catalog.objects import current_majors
from resight.storage.catalog.results import Candidate, MajorObject, ObjectKey
from resight.storage.stores import Stores
from resight.v1.match_pb2 import ObjectMatch


def find_candidates(
    majors: Sequence[MajorObject], top: int, settings: Settings, stores: Stores
) -> list[Candidate]:
    """Return the `top` best candidates of each of one video's major objects, confident or not."""
    if not majors:
        return []
    embeddings = [embedding for major in majors for embedding in major.embeddings]
    limit = max(top, settings.matching.candidates)
    hits = stores.index().nearest(embeddings, limit, outside=majors[0].key.video_id)
    others = current_majors(stores.catalog, (hit.key for near in hits for hit in near))

    model_ids = {embedding.model_id for embedding in embeddings}
    likenesses = {key: _likeness(other, model_ids) for key, other in others.items()}
    proposed: dict[str, set[ObjectKey]] = defaultdict(set)
    for embedding, near in zip(embeddings, hits, strict=True):
        proposed[embedding.object_id].update(
            hit.key for hit in near if hit.key in others and likenesses[hit.key].looks
        )

    candidates = []
    for major in majors:
        keys = sorted(proposed[major.key.object_id], key=astuple)
        found = scores(_likeness(major, model_ids), [likenesses[key] for key in keys], settings.reid.scoring)
        ranked = sorted(zip(keys, found.tolist(), strict=True), key=lambda pair: -pair[1])
        candidates += [_candidate(major, others[key], score, settings) for key, score in ranked[:top]]
    return candidates


def best_first(match: ObjectMatch) -> tuple[float, str]:
    """A sort key that orders equal scores the same way every time."""
    return -match.score, match.match_id


def _likeness(major: MajorObject, model_ids: Container[str]) -> Likeness:
    return Likeness(major.label, [read_look(one) for one in major.embeddings if one.model_id in model_ids])


def _candidate(major: MajorObject, other: MajorObject, score: float, settings: Settings) -> Candidate:
    match = ObjectMatch(
        match_id=results.match_id(major.key, other.key),
        object_id=major.key.object_id,
        label=major.label,
        other_video_id=other.key.video_id,
        other_object_id=other.key.object_id,
        other_label=other.label,
        score=score,
        confident=score >= settings.reid.confident_score,
    )
    return Candidate(match, other.key.revision)
