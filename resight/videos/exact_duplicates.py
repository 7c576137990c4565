"""Finds the analysis of a finished video, for another that has the same bytes."""

from sqlalchemy import select

from resight.storage.catalog import chunks
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.schema import analyses, major_objects, outlines, videos
from resight.v1.analysis_pb2 import Features
from resight.v1.stored_pb2 import Analysis, ObjectEmbeddings
from resight.v1.video_pb2 import STATUS_DONE


def analysis_with(catalog: Catalog, sha256: str) -> Features | None:
    """Return the analysis as the features stage gave it, or None if no finished video has these bytes."""
    query = (
        select(videos.c.video_id, videos.c.revision, analyses.c.features)
        .join(analyses, analyses.c.video_id == videos.c.video_id)
        .join(outlines, outlines.c.video_id == videos.c.video_id)
        # The sum keeps SQLite off the index by status, which would lead it through every finished video.
        .where(videos.c.sha256 == sha256, videos.c.status + 0 == STATUS_DONE)
    )
    with catalog.reading() as connection:
        duplicate = connection.execute(query.limit(1)).one_or_none()
        if duplicate is None:
            return None
        analysis = Analysis.FromString(duplicate.features)
        features = Features(
            media=analysis.media, shots=analysis.shots, keyframes=analysis.keyframes, objects=analysis.objects
        )
        features.upload.video_id, features.upload.revision = duplicate.video_id, duplicate.revision
        for stored in connection.scalars(
            select(major_objects.c.embeddings).filter_by(video_id=duplicate.video_id)
        ):
            features.embeddings.extend(ObjectEmbeddings.FromString(stored).embeddings)
        features.chunks.extend(chunks.places_of(connection, duplicate.video_id))
    return features
