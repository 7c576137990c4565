"""Between an object's looks and their messages."""

from collections.abc import Sequence

import numpy as np

from resight.models.arrays import Array
from resight.models.heads import load_heads
from resight.settings import Settings
from resight.v1.analysis_pb2 import Embedding
from resight.vision.detection.cells import unit
from resight.vision.local_features.frames import Frame
from resight.vision.local_features.packing import pack_frame, unpack_frames
from resight.vision.reid.looks import Look
from resight.vision.reid.views import INDEX_WEIGHTS, looks_to_keep


def embedding_messages(object_id: str, looks: Sequence[Look], settings: Settings) -> list[Embedding]:
    """What is stored and indexed of an object that was seen in these looks."""
    heads = load_heads(settings.trained)
    return [
        Embedding(
            object_id=object_id,
            model_id=settings.reid.model_id,
            vector=pack_vector(look.vector(INDEX_WEIGHTS)),
            splits=np.cumsum([len(part) for part in look.parts[:-1]]).tolist(),
            stripes=() if look.stripes is None else map(pack_vector, look.stripes),
            points=pack_frame(Frame(0, 0, look.points)) if look.points else b"",
        )
        for look in (kept.through(heads) for kept in looks_to_keep(looks, settings.reid.views))
    ]


def read_look(message: Embedding) -> Look:
    return Look(
        [unit(part) for part in np.split(read_vector(message.vector), list(message.splits))],
        np.array([read_vector(stripe) for stripe in message.stripes]) if message.stripes else None,
        unpack_frames(message.points)[0].features if message.points else None,
    )


def pack_vector(vector: Array) -> bytes:
    return vector.astype("<f2").tobytes()


def read_vector(packed: bytes) -> Array:
    return np.frombuffer(packed, "<f2").astype(np.float32)
