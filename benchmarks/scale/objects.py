"""Libraries of made-up objects, whose vectors cluster around real ones.

A filler object is a real object's vector (its kind), plus a step that every view of one thing shares, plus
a step of its own. Steps follow the real vectors' covariance.
"""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import chdir, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.measuring import Bench
from benchmarks.scale.filling import cached, in_bulk, segment_ends, video_id, video_row
from resight import Library, Settings
from resight.copies.recorded_copies import copy_id
from resight.evaluation.sets import read_truth
from resight.models.arrays import Array
from resight.storage.catalog import analyses, moderation_schema, schema
from resight.storage.catalog.analyses import MajorObject, ObjectKey
from resight.storage.index.collections import DENSE_SEGMENTS
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Box, Embedding, Features, Media, Object, Shot, Tracklet
from resight.v1.match_pb2 import Copy
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_REVIEW, Verdict
from resight.v1.stored_pb2 import Analysis, ObjectEmbeddings
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_DONE

A_VIDEO = 10
THING_STEP, VIEW_STEP = 0.7, 0.45
"""Two things of a kind then have a cosine of about 0.6, and two views of a thing 0.88, as real ones do."""
RANK = 256
POPULARITY, MOST_VIEWS = 3.2, 100
"""How often a thing is seen follows Zipf's law. A video then has some 16 matches."""
COPY_EVERY, REVIEW_EVERY = 20, 2
"""The review queue fills a page even in the smallest library."""
BATCH = 200


def real_objects(bench: Bench) -> tuple[Features, Features]:
    """The major objects of `instances`, as kinds for the filler and as strangers that share no instance."""
    paths = bench.cache / "scale/kinds.pb", bench.cache / "scale/strangers.pb"
    if not paths[-1].exists():
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory() as folder, chdir(bench.sets / "instances"):
            settings = Settings().embedded_in(Path(folder))
            with Library(settings) as library:
                library.ingest("videos")
            for path, half in zip(paths, split_instances(read_truth(Path()), settings), strict=True):
                path.write_bytes(half.SerializeToString())
    kinds, strangers = (Features.FromString(path.read_bytes()) for path in paths)
    return kinds, strangers


def split_instances(truth: dict[str, Any], settings: Settings) -> tuple[Features, Features]:
    halves = Features(), Features()
    with closing(Stores(settings)) as stores:
        for name, labels in truth.items():
            half = halves[zlib.crc32(labels["instance"].encode()) % 4 == 0]
            for major in analyses.majors_of(stores.catalog, name):
                half.objects.add(object_id=major.key.object_id, label=major.label, major=True)
                half.embeddings.append(major.embeddings[0])
    return halves


class Population:
    """The things that a library of so many videos shows. It is the same at every run."""

    def __init__(self, kinds: Features, videos: int) -> None:
        self._kinds, self.videos = kinds, videos
        self._centres = vectors_of(kinds.embeddings)
        _, spread, axes = np.linalg.svd(self._centres - self._centres.mean(0), full_matrices=False)
        self._steps = spread[:RANK, None] * axes[:RANK] / np.linalg.norm(spread[:RANK])
        random, count = np.random.default_rng(videos), videos * A_VIDEO
        views = random.zipf(POPULARITY, count).clip(max=MOST_VIEWS)
        self._things = random.permutation(np.repeat(np.arange(count), views)[:count]).reshape(videos, -1)

    def things_in(self, number: int) -> list[int]:
        """Videos past the library's last are uploads, which show things that it holds."""
        if number < self.videos:
            return self._things[number].tolist()
        return np.random.default_rng(number).choice(self._things.ravel(), A_VIDEO).tolist()

    def features(self, numbers: range) -> Iterator[Features]:
        things = np.array([self.things_in(number) for number in numbers])
        shared = [np.random.default_rng(thing).standard_normal(RANK, np.float32) for thing in things.ravel()]
        own = np.random.default_rng([1, numbers.start]).standard_normal((things.size, RANK), np.float32)
        steps = (THING_STEP * np.array(shared) + VIEW_STEP * own)[:, : len(self._steps)] @ self._steps
        kinds = things % len(self._centres)
        vectors = self._centres[kinds] + steps.reshape(*things.shape, -1)
        packed = (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype("<f2")
        return map(self._video, numbers, kinds.tolist(), packed)

    def _video(self, number: int, kinds: list[int], vectors: Array) -> Features:
        video = Features(
            upload=Upload(video_id=video_id(number), revision=1),
            media=Media(duration_s=6, width=1280, height=720),
            shots=[Shot(end_s=6)],
        )
        boxes = [Box(time_s=time_s, x=0.25, y=0.25, w=0.5, h=0.5) for time_s in (0, 6)]
        for place, (kind, vector) in enumerate(zip(kinds, vectors, strict=True)):
            its_id, label, real = (
                _hash(number, place),
                self._kinds.objects[kind].label,
                self._kinds.embeddings[kind],
            )
            tracklets = [Tracklet(label=label, boxes=boxes)]
            video.objects.append(Object(object_id=its_id, label=label, major=True, tracklets=tracklets))
            video.embeddings.add(
                object_id=its_id, model_id=real.model_id, vector=vector.tobytes(), splits=real.splits
            )
        return video


def library_of(bench: Bench, videos: int) -> tuple[Settings, Population]:
    population = Population(real_objects(bench)[0], videos)
    return cached(bench.cache / f"scale/objects-{videos}", partial(_fill, population)), population


def majors_in(video: Features) -> list[MajorObject]:
    upload = video.upload
    return [
        MajorObject(ObjectKey(upload.video_id, upload.revision, found.object_id), found.label, [embedding])
        for found, embedding in zip(video.objects, video.embeddings, strict=True)
    ]


def vectors_of(embeddings: Sequence[Embedding]) -> Array:
    return np.array([np.frombuffer(each.vector, "<f2") for each in embeddings], np.float32)


def _fill(population: Population, folder: Path) -> None:
    ends = segment_ends(population.videos * A_VIDEO, DENSE_SEGMENTS)
    seen: dict[int, list[tuple[str, str]]] = defaultdict(list)
    with in_bulk(folder) as stores:
        start = 0
        for stop in [end // A_VIDEO for end in ends] + [population.videos]:
            if start:
                stores.index().collections.compact()
            for first in range(start, stop, BATCH):
                numbers, rows = range(first, min(first + BATCH, stop)), defaultdict(list)
                videos = list(population.features(numbers))
                for number, video in zip(numbers, videos, strict=True):
                    for table, row in _rows(number, video, population.things_in(number), seen):
                        rows[table].append(row)
                with stores.catalog.writing() as connection:
                    connection.exec_driver_sql("PRAGMA cache_size = -500000")
                    for table, its_rows in rows.items():
                        connection.execute(table.insert(), its_rows)
                stores.index().add([major for video in videos for major in majors_in(video)])
            start = stop


def _rows(
    number: int, video: Features, things: list[int], seen: dict[int, list[tuple[str, str]]]
) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each object matches the earlier views of its thing."""
    own = video.upload.video_id
    kept = Analysis(media=video.media, shots=video.shots, objects=video.objects)
    yield schema.videos, video_row(number)
    yield moderation_schema.verdicts, verdict_row(number)
    yield schema.analyses, {"video_id": own, "features": kept.SerializeToString()}
    for found, embedding, thing in zip(video.objects, video.embeddings, things, strict=True):
        ours = {"video_id": own, "object_id": found.object_id, "label": found.label}
        stored = ObjectEmbeddings(embeddings=[embedding]).SerializeToString()
        yield schema.major_objects, ours | {"revision": 1, "embeddings": stored}
        for other, other_object in seen[thing][-50:]:
            match_id = _hash(found.object_id, other_object)
            theirs = {"other_video_id": other, "other_object_id": other_object, "other_label": found.label}
            if other != own:
                yield (
                    schema.matches,
                    ours | theirs | {"match_id": match_id, "score": 1 - int(match_id[:4], 16) / 2**17},
                )
        seen[thing].append((own, found.object_id))
    if number % COPY_EVERY == 1:
        earliest = video_id(number - 1)
        for one, other in (own, earliest), (earliest, own):
            copy = Copy(
                match_id=copy_id(one, other), other_video_id=other, score=1, coverage=1, other_coverage=1
            )
            pair = {"video_id": one, "other_video_id": other, "match_id": copy.match_id}
            yield schema.copies, pair | {"score": 1, "whole_sides": 2, "copy": copy.SerializeToString()}
            yield schema.copy_groups, {"video_id": one, "earliest_id": earliest}


def verdict_row(number: int) -> dict[str, Any]:
    is_open, at = number % REVIEW_EVERY == 0, video_row(number)["arrived_at"].timestamp()
    action = ACTION_REVIEW if is_open else ACTION_ALLOW
    verdict = Verdict(video_id=video_id(number), action=action, status=STATUS_DONE, open=is_open, version=1)
    times = dict.fromkeys(("opened_at", "queue_rank"), at if is_open else None) | {"changed_at": at}
    return {"video_id": verdict.video_id, "action": action, "verdict": verdict.SerializeToString()} | times


def _hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
