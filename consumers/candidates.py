"""Finds and scores the objects of other videos that may be the same as a video's own."""

from collections.abc import Sequence

from resight.settings import Settings
from resight.storage.catalog import results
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
    labels = results.current_labels(stores.catalog, (hit.key for near in hits for hit in near))

    scores: dict[str, dict[ObjectKey, float]] = {major.key.object_id: {} for major in majors}
    for embedding, near in zip(embeddings, hits, strict=True):
        best = scores[embedding.object_id]
        for hit in near:
            if hit.key in labels:
                best[hit.key] = max(hit.cosine, best.get(hit.key, -1.0))

    return [
        Candidate(
            ObjectMatch(
                match_id=results.match_id(major.key, other),
                object_id=major.key.object_id,
                label=major.label,
                other_video_id=other.video_id,
                other_object_id=other.object_id,
                other_label=labels[other],
                score=score,
                confident=score >= settings.reid.confident_score,
            ),
            other.revision,
        )
        for major in majors
        for other, score in sorted(scores[major.key.object_id].items(), key=lambda item: -item[1])[:top]
    ]


def best_first(match: ObjectMatch) -> tuple[float, str]:
    """A sort key that orders equal scores the same way every time."""
    return -match.score, match.match_id
