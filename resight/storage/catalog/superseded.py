"""Revisions whose blobs and points are still to be removed."""

from sqlalchemy import select

from resight.storage.catalog.database import Catalog
from resight.storage.catalog.schema import superseded


def unswept(catalog: Catalog) -> list[tuple[str, int]]:
    with catalog.reading() as connection:
        return [(video_id, revision) for video_id, revision in connection.execute(select(superseded))]


def mark_swept(catalog: Catalog, video_id: str, revision: int) -> None:
    listed = superseded.c.video_id == video_id, superseded.c.revision == revision
    with catalog.writing() as connection:
        connection.execute(superseded.delete().where(*listed))
