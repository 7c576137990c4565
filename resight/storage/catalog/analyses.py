"""Reads a video's stored analysis: its major objects and its renditions."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select

from resight.storage.catalog import chunks
from resight.storage.catalog.database import VIDEO_ID, Catalog
from resight.storage.catalog.schema import analyses, major_objects, videos
from resight.v1.analysis_pb2 import Embedding, Media, Rendition
from resight.v1.stored_pb2 import Analysis, ObjectEmbeddings

_ANALYSIS = select(analyses.c.features).where(analyses.c.video_id == VIDEO_ID)
_WITH_REVISION = _ANALYSIS.add_columns(videos.c.revision).join(
    videos, videos.c.video_id == analyses.c.video_id
)
_MAJORS = (
    select(major_objects).where(major_objects.c.video_id == VIDEO_ID).order_by(major_objects.c.object_id)
)


@dataclass(frozen=True, slots=True)
class ObjectKey:
    video_id: str
    revision: int
    object_id: str


@dataclass(frozen=True, slots=True)
class MajorObject:
    key: ObjectKey
    label: str
    embeddings: Sequence[Embedding]


def analysis_of(catalog: Catalog, video_id: str) -> Analysis:
    """Return a video's analysis without its upload and chunks. It is empty if the video has none."""
    with catalog.reading() as connection:
        stored = connection.scalar(_ANALYSIS, {"video_id": video_id})
    return Analysis.FromString(stored or b"")


def stored_features(catalog: Catalog, video_id: str) -> Analysis:
    """Read a video's analysis with its id, revision and chunks. It is empty if the video has none."""
    with catalog.reading() as connection:
        if (row := connection.execute(_WITH_REVISION, {"video_id": video_id}).first()) is None:
            return Analysis()
        analysis = Analysis.FromString(row.features)
        analysis.upload.video_id, analysis.upload.revision = video_id, row.revision
        analysis.chunks.extend(chunks.places_of(connection, video_id))
    return analysis


def majors_of(catalog: Catalog, video_id: str) -> list[MajorObject]:
    with catalog.reading() as connection:
        return [
            MajorObject(
                ObjectKey(video_id, row.revision, row.object_id),
                row.label,
                ObjectEmbeddings.FromString(row.embeddings).embeddings,
            )
            for row in connection.execute(_MAJORS, {"video_id": video_id})
        ]


def played_s(media: Media) -> float:
    """Return the length that a player shows."""
    return media.renditions[0].end_s if media.renditions else media.duration_s


def rendition_at(media: Media, time_s: float) -> Rendition | None:
    """Return the rendition that a time lies in, or None if that is the main one."""
    return next((each for each in reversed(media.renditions[1:]) if each.start_s <= time_s), None)
