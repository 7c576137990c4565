"""Indexes a vector of each video's major objects, and ranks the nearest videos with their topics added."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
from sqlalchemy import select

from resight.damage.index_guard import require_whole
from resight.matches.embeddings import read_appearance
from resight.matches.topics import MODEL_ID, Topics
from resight.models.arrays import Array
from resight.settings import Settings
from resight.storage.catalog import Catalog, analyses, listing
from resight.storage.catalog.database import IDS, rows_for
from resight.storage.catalog.schema import major_objects
from resight.storage.index.videos import KIND, VideoHit, VideoIndex, VideoVector
from resight.storage.stores import Stores
from resight.storage.vision_messages import read_tracklet
from resight.vision.reid.video_similarity import distant_similarity, similarities, video_vector, with_topic

GRAPH_VIDEOS = 100
"""This many of the nearest videos are ranked by diffusion."""
FURTHER_VIDEOS = (500, 4000)
"""The index is asked for this many in turn, while copies, withheld videos or filters leave too few."""

_LABELS = select(major_objects.c.video_id, major_objects.c.label).where(major_objects.c.video_id.in_(IDS))


def vector_of(catalog: Catalog, video_id: str) -> VideoVector | None:
    """Return a video's vector, or None if it has no major object, as a card or a text alone has not."""
    majors, analysis = analyses.majors_of(catalog, video_id), analyses.analysis_of(catalog, video_id)
    tracklets = {found.object_id: found.tracklets for found in analysis.objects}
    # An object's first embedding is its mean, in the model that is in force.
    objects = [
        (read_appearance(major.embeddings[0]), list(map(read_tracklet, own)))
        for major in majors
        if (own := tracklets.get(major.key.object_id))
    ]
    if not objects:
        return None
    vector = video_vector(objects, max(analysis.media.width, 1) / max(analysis.media.height, 1))
    return VideoVector(video_id, majors[0].key.revision, majors[0].embeddings[0].model_id, vector)


def index_video(video_id: str, stores: Stores) -> None:
    if video := vector_of(stores.catalog, video_id):
        VideoIndex(stores.index().collections).add(video)


def restore_video_vectors(settings: Settings, stores: Stores, video_ids: Sequence[str]) -> None:
    for video_id in video_ids:
        index_video(video_id, stores)


def similar_videos(video_id: str, settings: Settings, stores: Stores) -> Iterator[dict[str, float]]:
    """Yield ever longer pages of recommendable videos, best first, with similarities from 0 to 1.

    A later page repeats the videos of the earlier ones, which the caller skips.
    """
    if (video := vector_of(stores.catalog, video_id)) is None:
        return
    require_whole(KIND, settings, stores, is_new_kind=True)
    index, limit = VideoIndex(stores.index().collections), GRAPH_VIDEOS
    hits = index.nearest(video, limit)
    nearest = _ranked(
        video, index.vectors(video, _recommendable(hits, stores.catalog)), Topics(settings, stores)
    )
    yield nearest
    ceiling = min(nearest.values(), default=1.0)
    for further in FURTHER_VIDEOS:
        if len(hits) < limit:
            return
        hits, limit = index.nearest(video, further), further
        found = _recommendable(hits, stores.catalog)
        yield {other: min(distant_similarity(hit.cosine), ceiling) for other, hit in found.items()}


def _ranked(video: VideoVector, near: dict[str, Array], topics: Topics) -> dict[str, float]:
    query, known = video.vector, topics.of([video.video_id, *near] if near else [])
    if video.video_id in known:
        query = with_topic(query, known[video.video_id])
        near = {other: with_topic(vector, known[other]) for other, vector in near.items() if other in known}
    scores = similarities(query, np.array(list(near.values()))).tolist() if near else []
    return dict(sorted(zip(near, scores, strict=True), key=lambda pair: (-pair[1], pair[0])))


def whole_vectors(video_ids: Collection[str], settings: Settings, stores: Stores) -> Iterator[VideoVector]:
    """Yield the vectors that rank these videos: their objects' part, and their topics where they have any."""
    found = [video for each in video_ids if (video := vector_of(stores.catalog, each))]
    known = Topics(settings, stores).of([video.video_id for video in found])
    for video in found:
        if (topic := known.get(video.video_id)) is None:
            yield video
        else:
            yield replace(
                video, model_id=f"{video.model_id}+{MODEL_ID}", vector=with_topic(video.vector, topic)
            )


def having_labels(catalog: Catalog, video_ids: Collection[str], labels: set[str]) -> set[str]:
    """Return those of some videos that have a major object with one of the labels, given in lower case."""
    return {row.video_id for row in rows_for(catalog, _LABELS, video_ids) if row.label.lower() in labels}


def _recommendable(hits: Sequence[VideoHit], catalog: Catalog) -> dict[str, VideoHit]:
    current = listing.recommendable_revisions(catalog, {hit.video_id for hit in hits})
    return {hit.video_id: hit for hit in hits if current.get(hit.video_id) == hit.revision and hit.cosine > 0}
