"""Exports today's matches and embeddings, for a reader that starts after the topic dropped old events."""

from collections.abc import Iterator
from itertools import chain, islice

from resight.copies import recorded_copies
from resight.matches import match_events
from resight.settings import Settings
from resight.storage.catalog import Catalog, analyses, listing, videos
from resight.storage.stores import Stores
from resight.v1.events_pb2 import ExportedEmbedding, ExportedVideoVector, MatchEvent


def current_matches(catalog: Catalog) -> Iterator[MatchEvent]:
    """Yield every standing match and copy with sequence 0, so that any event on the topic outranks it."""
    return chain(match_events.standing(catalog), recorded_copies.standing(catalog))


def current_embeddings(catalog: Catalog) -> Iterator[ExportedEmbedding]:
    """Yield the embeddings of every recommendable video."""
    from resight.matches.embeddings import read_vector  # slow to import

    for video_id in videos.all_ids(catalog):
        for major in (
            analyses.majors_of(catalog, video_id) if listing.recommendable(catalog, [video_id]) else ()
        ):
            for embedding in major.embeddings:
                yield ExportedEmbedding(
                    video_id=video_id,
                    object_id=major.key.object_id,
                    label=major.label,
                    model_id=embedding.model_id,
                    vector=read_vector(embedding.vector).tolist(),
                )


def current_video_vectors(settings: Settings, stores: Stores) -> Iterator[ExportedVideoVector]:
    """Yield the vector of every recommendable video that has one."""
    from resight.matches.similar_videos import whole_vectors  # slow to import

    video_ids = videos.all_ids(stores.catalog)
    while page := list(islice(video_ids, videos.PAGE)):
        for own in whole_vectors(sorted(listing.recommendable(stores.catalog, page)), settings, stores):
            yield ExportedVideoVector(
                video_id=own.video_id, model_id=own.model_id, vector=own.vector.tolist()
            )
