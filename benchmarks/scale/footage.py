"""Libraries of the `sightings` and `copies` sets among filler videos, which fill the inverted index.

A filler video is a still of one second: a collage of four pieces of real frames, cut and placed at random.
Its local features are those of the pieces, moved with them, so it needs no SIFT of its own. Its keyframe,
strip, rows and point are its own, as an upload's would be.
"""

import os
import shutil
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks import distractors
from benchmarks.distractors import HEIGHT, WIDTH
from benchmarks.measuring import Bench
from benchmarks.scale.filling import cached, in_bulk, segment_ends, video_id, video_row
from resight.consumers.shots import ShotsStage
from resight.copies.stored_footage import index_chunks
from resight.evaluation.sets import read_truth
from resight.models.arrays import Array
from resight.search.stored_chunks import describe_chunks, store_chunks
from resight.settings import Settings
from resight.storage.catalog import chunks, outlines, schema
from resight.storage.index.collections import SPARSE_SEGMENTS
from resight.storage.packs import KeyframeWriter, PackWriter
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Chunk, Features, Media, Shot, StripPiece, Tracklets
from resight.v1.upload_pb2 import Upload
from resight.video import results as video
from resight.video.samples import THUMBNAIL_SIZE
from resight.video.strip import pack_thumbnails
from resight.videos import results
from resight.vision.copy_alignment.candidates import indexed_vector
from resight.vision.copy_alignment.footage import Footage
from resight.vision.local_features import chunks as search_chunks
from resight.vision.local_features.described_frames import DescribedFrame, pack_frame
from resight.vision.local_features.features import LocalFeatures as Points
from resight.vision.local_features.features import extract

SOURCES = ("instances", "subjects", "broadcasts", "speed")
WARPS = 2
"""Of each real frame. Each is then also mirrored, inverted and both, which gives it other words."""
UPLOAD_EVERY = 4
BATCH = 200

Piece = tuple[Array, Points]


class _Still(Footage):
    """A filler video whose thumbnail is at hand, which saves decoding its strip."""

    def __init__(self, thumbnail: Array) -> None:
        super().__init__(video.Summary(1, WIDTH, HEIGHT, (video.Shot(0, 1),), None), lambda *_: (), bytes)
        self._still = thumbnail

    def thumbnails(self, ticks: range) -> Array:
        return np.stack([self._still] * len(ticks))


def uploads_of(bench: Bench) -> dict[str, str | None]:
    """Some of the `copies` set's uploads, each with its original if it is a copy."""
    truth = read_truth(bench.sets / "copies")
    return {name: truth[name]["original"] for name in sorted(truth)[:: 25 if bench.trial else UPLOAD_EVERY]}


def libraries(bench: Bench, sizes: Sequence[int]) -> Iterator[tuple[int, Settings]]:
    """With no filler, and then with so many filler videos. Each grows out of the one before."""
    folder = bench.cache / f"scale/{'trial-' * bench.trial}footage"
    settings = cached(Path(f"{folder}-0"), partial(_analyse_sets, bench))
    yield 0, settings
    pieces = cache(lambda: list(real_pieces(bench)))
    for start, stop in zip((0, *sizes), sizes, strict=False):
        grow = partial(_grow, settings.data, range(start, stop), pieces)
        settings = cached(Path(f"{folder}-{stop}"), grow)
        yield stop, settings


def _analyse_sets(bench: Bench, folder: Path) -> None:
    uploads = uploads_of(bench)
    sighted = sorted((bench.sets / "sightings").glob("videos/*"))[:: 20 if bench.trial else 1]
    paths = {f"videos/{path.name}": path for path in sighted}
    paths |= {name: bench.sets / "copies" / name for name in (*filter(None, uploads.values()), *uploads)}
    analyse(paths, uploads, folder)


def analyse(paths: Mapping[str, Path], unindexed: Container[str], folder: Path) -> None:
    """Store some videos under their names with no network, since neither search nor copies needs objects."""
    settings = Settings().embedded_in(folder)
    with closing(Stores(settings)) as stores, closing(ShotsStage(settings, stores)) as shots:
        for name, path in paths.items():
            found = shots(Upload(video_id=name, revision=1, uri=path.as_uri()))
            parts = {part: getattr(found, part) for part in ("upload", "media", "shots", "keyframes")}
            features = Features(chunks=describe_chunks(Tracklets(**parts), stores.blobs, settings), **parts)
            results.record_analysis(stores.catalog, features)
            results.finish(stores.catalog, features, [])
            if name not in unindexed:
                index_chunks(name, stores)


def real_pieces(bench: Bench, sets: Sequence[str] = SOURCES) -> Iterator[Piece]:
    random, settings = np.random.default_rng(0), Settings().search.features
    for source in distractors.real_frames(bench.sets, sets[-1:] if bench.trial else sets):
        for _ in range(WARPS):
            grey = distractors.warped(source, (HEIGHT, WIDTH), 0.4, random)
            points = extract(grey, settings)
            for picture, its in (grey, points), (grey[:, ::-1], points.mirrored()):
                yield from ((picture, its), (255 - picture, its.inverted()))


def _grow(smaller: Path, numbers: range, pieces: Callable[[], list[Piece]], folder: Path) -> None:
    shutil.copytree(smaller / "blobs", folder / "blobs", copy_function=os.link)
    shutil.copytree(
        smaller, folder, symlinks=True, dirs_exist_ok=True, ignore=shutil.ignore_patterns("blobs")
    )
    ends = [end for end in segment_ends(numbers.stop, SPARSE_SEGMENTS) if end > numbers.start]
    with in_bulk(folder) as stores:
        for start, stop in zip((numbers.start, *ends), (*ends, numbers.stop), strict=True):
            if start != numbers.start:
                stores.index().collections.compact()
            for first in range(start, stop, BATCH):
                _add(range(first, min(first + BATCH, stop)), pieces(), stores)


def _add(numbers: range, pieces: Sequence[Piece], stores: Stores) -> None:
    """The videos of a batch share their packs."""
    owner, blobs = Upload(video_id=video_id(numbers.start), revision=1), stores.blobs
    keyframes, strips = KeyframeWriter(blobs, owner), PackWriter[StripPiece](blobs, owner, "strip")
    packed, vectors = [], []
    for number in numbers:
        grey, points = collage_of(pieces, np.random.default_rng(number))
        frame, thumbnail = (
            DescribedFrame(0.5, 0, points),
            cv2.resize(grey, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA),
        )
        strip = pack_thumbnails([thumbnail]) * video.STRIP_RATE  # each copy decodes as one more frame
        keyframes.add(video.Keyframe(0.5, 0, distractors.jpeg_of(grey)))
        strips.append(StripPiece(), strip)
        packed.append((Chunk(end_s=1), pack_frame(frame)))
        vectors.append(indexed_vector(_Still(thumbnail), search_chunks.FeatureChunk(0, 1, [frame])))
    stored = zip(
        numbers, keyframes.finish(), strips.finish(), store_chunks(packed, owner, blobs), strict=True
    )
    with stores.catalog.writing() as connection:
        connection.execute(schema.videos.insert(), [video_row(number) for number in numbers])
        for number, keyframe, piece, chunk in stored:
            features = Features(
                upload=Upload(video_id=video_id(number), revision=1),
                media=Media(duration_s=1, width=WIDTH, height=HEIGHT, sha256=video_id(number), strip=[piece]),
                shots=[Shot(end_s=1)],
                keyframes=[keyframe],
                chunks=[chunk],
            )
            chunks.insert(connection, features)
            outlines.insert(connection, features)
    records = chunks.records(stores.catalog, schema.chunks.c.video_id.in_(map(video_id, numbers)))
    by_video = {record.video_id: record for record in records}
    stores.chunk_index().add(zip((by_video[video_id(number)] for number in numbers), vectors, strict=True))


def collage_of(pieces: Sequence[Piece], random: np.random.Generator) -> Piece:
    collage, parts = np.empty((HEIGHT, WIDTH), np.uint8), []
    x, y = (random.uniform(0.2, 0.8, 2) * (WIDTH, HEIGHT)).astype(int)
    for left, top, right, bottom in (0, 0, x, y), (x, 0, WIDTH, y), (0, y, x, HEIGHT), (x, y, WIDTH, HEIGHT):
        grey, its = pieces[random.integers(len(pieces))]
        size = np.array([right - left, bottom - top])
        corner = random.integers((WIDTH, HEIGHT) - size)
        collage[top:bottom, left:right] = grey[corner[1] :, corner[0] :][: size[1], : size[0]]
        inside = its.select(((its.points[:, :2] >= corner) & (its.points[:, :2] < corner + size)).all(1))
        moved = inside.points + np.array([left - corner[0], top - corner[1], 0, 0], np.float32)
        parts.append(replace(inside, points=moved))
    joined = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("points", "descriptors", "words")
    )
    return collage, Points(WIDTH, HEIGHT, *joined)
