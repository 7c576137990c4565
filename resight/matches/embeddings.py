"""Converts an object's appearance features to and from embeddings, and reads and updates stored ones."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import pairwise

import numpy as np
from sqlalchemy import select

from resight.models.arrays import Array, unit
from resight.models.heads import load_heads
from resight.settings import Settings
from resight.storage.catalog.analyses import MajorObject, ObjectKey
from resight.storage.catalog.database import IDS, Catalog, rows_for
from resight.storage.catalog.schema import major_objects
from resight.v1.analysis_pb2 import Embedding
from resight.v1.stored_pb2 import ObjectEmbeddings
from resight.vision.local_features.described_frames import DescribedFrame, pack_frame, unpack_frames
from resight.vision.reid.appearance import INDEX_WEIGHTS, AppearanceFeatures, views_to_index

_BY_ID = select(major_objects).where(major_objects.c.object_id.in_(IDS))


def embedding_messages(
    object_id: str, views: Sequence[AppearanceFeatures], settings: Settings
) -> list[Embedding]:
    """Make the embeddings that are stored and indexed for an object with these views."""
    heads = load_heads(settings.trained)
    return [
        Embedding(
            object_id=object_id,
            model_id=settings.reid.model_id,
            vector=pack_vector(view.vector(INDEX_WEIGHTS)),
            splits=np.cumsum([len(part) for part in view.parts[:-1]]).tolist(),
            stripes=() if view.stripes is None else map(pack_vector, view.stripes),
            points=pack_frame(DescribedFrame(0, 0, view.points)) if view.points else b"",
            is_animal=view.is_animal,
        )
        for view in (kept.through(heads) for kept in views_to_index(views, settings.reid.views))
    ]


def read_appearance(message: Embedding) -> AppearanceFeatures:
    vector, stripes = read_vector(message.vector), message.stripes
    return AppearanceFeatures(
        [unit(vector[start:stop]) for start, stop in pairwise([0, *message.splits, len(vector)])],
        read_vector(b"".join(stripes)).reshape(len(stripes), -1) if stripes else None,
        unpack_frames(message.points)[0].features if message.points else None,
        message.is_animal,
    )


def pack_vector(vector: Array) -> bytes:
    return vector.astype("<f2").tobytes()


def read_vector(packed: bytes) -> Array:
    return np.frombuffer(packed, "<f2").astype(np.float32)


def current_majors(catalog: Catalog, keys: Iterable[ObjectKey]) -> dict[ObjectKey, MajorObject]:
    """Read major objects by key. Those of replaced, failed and deleted videos are left out."""
    wanted = set(keys)
    return {
        key: MajorObject(key, row.label, ObjectEmbeddings.FromString(row.embeddings).embeddings)
        for row in rows_for(catalog, _BY_ID, {key.object_id for key in wanted})
        if (key := ObjectKey(row.video_id, row.revision, row.object_id)) in wanted
    }


def set_embeddings(catalog: Catalog, majors: Iterable[MajorObject]) -> None:
    """Change what is stored of some objects. One whose video has been replaced or deleted is skipped."""
    with catalog.writing() as connection:
        for major in majors:
            stored = ObjectEmbeddings(embeddings=major.embeddings).SerializeToString()
            connection.execute(
                major_objects.update().filter_by(**asdict(major.key)).values(embeddings=stored)
            )
