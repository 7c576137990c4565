"""What `resight submit` last sent for each video, so that a run that was cut short can carry on."""

from collections.abc import Iterable, Mapping

from sqlalchemy import select

from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.schema import submissions


def last_sent(catalog: Catalog, video_ids: Iterable[str]) -> dict[str, str]:
    """The digest of each video's last request."""
    with catalog.reading() as connection:
        rows = connection.execute(select(submissions).where(submissions.c.video_id.in_(video_ids)))
        return {row.video_id: row.digest for row in rows}


def note_sent(catalog: Catalog, digests: Mapping[str, str]) -> None:
    rows = [{"video_id": video_id, "digest": digest} for video_id, digest in sorted(digests.items())]
    with catalog.writing() as connection:
        connection.execute(submissions.delete().where(submissions.c.video_id.in_(digests)))
        connection.execute(insert_new(connection, submissions), rows)
