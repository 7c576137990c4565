"""What an answer would be if the index compared a query with every object."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import astuple

import numpy as np
from sqlalchemy import select

from benchmarks.scale.filling import video_id
from benchmarks.scale.objects import vectors_of
from resight.matches.candidates import best_among, measure_candidates
from resight.matches.embeddings import current_majors
from resight.settings import Settings
from resight.storage.catalog import analyses
from resight.storage.catalog.analyses import MajorObject, ObjectKey
from resight.storage.catalog.schema import major_objects
from resight.storage.stores import Stores
from resight.v1.stored_pb2 import ObjectEmbeddings

QUERIES, TOP, BLOCK = 200, 10, 10_000


def exact_answers(settings: Settings, videos: int) -> list[tuple[str, str, list[str]]]:
    """For some objects their video's id, their own, and those of the best ten. Kept beside the library."""
    path = settings.data / "exact.json"
    if not path.exists():
        with closing(Stores(settings)) as stores:
            numbers = np.random.default_rng(0).integers(videos, size=QUERIES)
            asked = [analyses.majors_of(stores.catalog, video_id(number))[0] for number in numbers]
            nearest = _nearest(asked, settings.matching.candidates, stores)
            path.write_text(
                json.dumps(
                    [
                        [astuple(key) for key in (one.key, *near)]
                        for one, near in zip(asked, nearest, strict=True)
                    ]
                )
            )
    answers = []
    with closing(Stores(settings)) as stores:
        for listed in json.loads(path.read_bytes()):
            own, *near = (ObjectKey(*key) for key in listed)
            major = current_majors(stores.catalog, [own])[own]
            found = measure_candidates([major], {own.object_id: set(near)}, {}, settings, stores)
            best = best_among(found, TOP, stores)
            answers.append((own.video_id, own.object_id, [each.other_object_id for each in best]))
    return answers


def _nearest(asked: Sequence[MajorObject], count: int, stores: Stores) -> list[list[ObjectKey]]:
    """From the catalog's vectors, with no part of the index."""
    queries, keys, cosines = vectors_of([major.embeddings[0] for major in asked]), [], []
    with stores.catalog.reading() as connection:
        for rows in connection.execute(select(major_objects)).partitions(BLOCK):
            vectors = vectors_of([ObjectEmbeddings.FromString(row.embeddings).embeddings[0] for row in rows])
            cosines.append(queries @ (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).T)
            keys += [ObjectKey(row.video_id, row.revision, row.object_id) for row in rows]
    nearest = []
    for number, major in enumerate(asked):
        its = np.concatenate([block[number] for block in cosines])
        best = np.argpartition(-its, 2 * count)[: 2 * count]
        ranked = (keys[place] for place in best[np.argsort(-its[best])])
        nearest.append([key for key in ranked if key.video_id != major.key.video_id][:count])
    return nearest
