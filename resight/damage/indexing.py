"""Writes a video's points, from what the catalog and the blobs hold of it."""

from collections.abc import Sequence
from functools import partial
from itertools import islice

from resight.copies.stored_footage import open_footage
from resight.damage import marks
from resight.damage.blobs import despite_damage
from resight.matches.faces import face_index, index_faces
from resight.search.stored_chunks import BATCH, read_chunks
from resight.settings import Settings
from resight.storage.catalog import analyses
from resight.storage.catalog.chunks import chunks_of
from resight.storage.catalog.outlines import outline_of
from resight.storage.stores import Stores
from resight.vision.copy_alignment.candidates import indexed_vector
from resight.vision.local_features.terms import chunk_vector


def index_chunks(video_id: str, stores: Stores) -> None:
    outline = outline_of(stores.catalog, video_id)
    vector = partial(indexed_vector, open_footage(outline, stores)) if outline else chunk_vector
    stored = read_chunks(stores, chunks_of(stores.catalog, video_id))
    while batch := [(record, vector(chunk)) for record, chunk in islice(stored, BATCH)]:
        stores.chunk_index().add(batch)


def restore_objects(settings: Settings, stores: Stores, video_ids: Sequence[str]) -> None:
    majors = [major for video_id in video_ids for major in analyses.majors_of(stores.catalog, video_id)]
    stores.index().add(majors)


def restore_faces(settings: Settings, stores: Stores, video_ids: Sequence[str]) -> None:
    def restore(video_id: str) -> None:
        if not marks.is_marked(stores.catalog, video_id):
            index_faces(analyses.majors_of(stores.catalog, video_id), settings, stores)

    for video_id in video_ids if settings.face_models else ():
        despite_damage(stores, partial(restore, video_id))


def restore_chunks(settings: Settings, stores: Stores, video_ids: Sequence[str]) -> None:
    for video_id in video_ids:
        despite_damage(stores, partial(index_chunks, video_id, stores))


def restore_missing(settings: Settings, stores: Stores, video_ids: Sequence[str]) -> None:
    """Write the points that the index lacks, and take receipts for the rest without reading their blobs."""
    faces = face_index(settings, stores)
    for video_id in video_ids:
        majors = analyses.majors_of(stores.catalog, video_id)
        if not stores.index().confirm(majors):
            restore_objects(settings, stores, [video_id])
        if faces and not faces.confirm([major.key for major in majors]):
            restore_faces(settings, stores, [video_id])
        if not stores.chunk_index().confirm(chunks_of(stores.catalog, video_id)):
            restore_chunks(settings, stores, [video_id])
