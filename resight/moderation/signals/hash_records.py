"""The frame hashes of videos and entries, which lie in the `Media` message of each."""

from collections.abc import Iterator

from sqlalchemy import select

from resight.storage.catalog.database import Catalog
from resight.storage.catalog.moderation_schema import entry_contents
from resight.storage.catalog.schema import outlines
from resight.v1.stored_pb2 import EntryContents, Outline

PAGE = 64
"""Videos that are read at once. An hour's hashes take 4 MB."""


def every_outline(catalog: Catalog) -> Iterator[Outline]:
    """The outline of each stored video, with no transaction held between pages."""
    query, after = select(outlines).order_by(outlines.c.video_id).limit(PAGE), ""
    while True:
        with catalog.reading() as connection:
            rows = connection.execute(query.where(outlines.c.video_id > after)).all()
        if not rows:
            return
        yield from (Outline.FromString(row.shots) for row in rows)
        after = rows[-1].video_id


def add_to_video(catalog: Catalog, outline: Outline, hashes: bytes) -> None:
    """Give hashes to a video that was stored without them, unless it has been replaced meanwhile."""
    this = outlines.c.video_id == outline.upload.video_id
    with catalog.writing() as connection:
        stored = Outline.FromString(
            connection.scalar(select(outlines.c.shots).where(this).with_for_update()) or b""
        )
        if stored.upload == outline.upload:
            stored.media.frame_hashes = hashes
            connection.execute(outlines.update().where(this).values(shots=stored.SerializeToString()))


def add_to_entry(catalog: Catalog, entry_id: str, hashes: bytes) -> None:
    this = entry_contents.c.entry_id == entry_id
    with catalog.writing() as connection:
        if stored := connection.scalar(select(entry_contents.c.features).where(this).with_for_update()):
            contents = EntryContents.FromString(stored)
            contents.media.frame_hashes = hashes
            connection.execute(
                entry_contents.update().where(this).values(features=contents.SerializeToString())
            )
