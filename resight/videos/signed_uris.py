"""Signed URLs, kept apart from all that is shown or published, until their video no longer needs them."""

from sqlalchemy import ColumnElement, Connection, select

from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.schema import signed_uris
from resight.v1.upload_pb2 import Upload
from resight.videos.fetching.roots import without_secrets


def put_aside(catalog: Catalog, upload: Upload) -> Upload:
    """Return a copy of the request that is safe to pass on. `uri_to_fetch` gives the rest back."""
    safe = Upload()
    safe.CopyFrom(upload)
    safe.uri = without_secrets(upload.uri)
    if safe.uri != upload.uri and not upload.delete:
        row = {"video_id": upload.video_id, "revision": upload.revision, "uri": upload.uri}
        with catalog.writing() as connection:
            connection.execute(signed_uris.delete().where(_of(upload)))
            connection.execute(insert_new(connection, signed_uris), row)
    return safe


def uri_to_fetch(catalog: Catalog, upload: Upload) -> str:
    """Takes a request that `put_aside` has returned."""
    with catalog.reading() as connection:
        signed: str = connection.scalar(select(signed_uris.c.uri).where(_of(upload))) or ""
    return signed if without_secrets(signed) == upload.uri else upload.uri


def forget(connection: Connection, video_id: str, up_to_revision: int) -> None:
    spent = signed_uris.c.video_id == video_id, signed_uris.c.revision <= up_to_revision
    connection.execute(signed_uris.delete().where(*spent))


def _of(upload: Upload) -> ColumnElement[bool]:
    return (signed_uris.c.video_id == upload.video_id) & (signed_uris.c.revision == upload.revision)
