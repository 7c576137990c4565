"""Major objects by key, which is how the index names them."""

from collections.abc import Iterable
from dataclasses import asdict

from sqlalchemy import select

from resight.storage.catalog.analyses import MajorObject, ObjectKey
from resight.storage.catalog.batches import IDS, rows_for
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.schema import major_objects
from resight.v1.stored_pb2 import ObjectEmbeddings

_BY_ID = select(major_objects).where(major_objects.c.object_id.in_(IDS))


def current_majors(catalog: Catalog, keys: Iterable[ObjectKey]) -> dict[ObjectKey, MajorObject]:
    """Those of replaced, failed and deleted videos are left out."""
    wanted = set(keys)
    return {
        key: MajorObject(key, row.label, ObjectEmbeddings.FromString(row.embeddings).embeddings)
        for row in rows_for(catalog, _BY_ID, {key.object_id for key in wanted})
        if (key := ObjectKey(row.video_id, row.revision, row.object_id)) in wanted
    }


def set_embeddings(catalog: Catalog, majors: Iterable[MajorObject]) -> None:
    """Change what is stored of some objects. One whose video has been replaced or deleted is passed over."""
    with catalog.writing() as connection:
        for major in majors:
            stored = ObjectEmbeddings(embeddings=major.embeddings).SerializeToString()
            connection.execute(
                major_objects.update().filter_by(**asdict(major.key)).values(embeddings=stored)
            )
