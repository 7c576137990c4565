"""What many entries cost an ingest, and what many videos cost a look back."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from benchmarks import distractors, inputs
from benchmarks.measuring import RESIGHT, Bench, Row, measure
from benchmarks.scale import footage, objects, scanning
from benchmarks.scale.filling import cached
from benchmarks.speed import warm_up
from resight import Library, Settings
from resight.evaluation.sets import read_truth
from resight.moderation.banks import entries, jobs
from resight.moderation.banks.service import Banks
from resight.moderation.screening import Screening
from resight.moderation.signals.picture_examples import store_example
from resight.moderation.texts import Label
from resight.storage.blobs import Blobs
from resight.storage.retained_blobs import entry_folder
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Chunk, Media, Shot, StripPiece
from resight.v1.moderation_pb2 import KIND_COPY, KIND_OBJECT, KIND_SIGHTING, Entry
from resight.v1.stored_pb2 import EntryContents
from resight.video.results import STRIP_RATE
from resight.video.samples import THUMBNAIL_SIZE
from resight.video.strip import pack_thumbnails
from resight.vision.instance_search.example import PROBES, Example
from resight.vision.local_features.described_frames import DescribedFrame, pack_frames
from resight.vision.local_features.vocabulary import cosines, vocabulary

ENTRIES = 10_000
SIZES = (4, 1), (1, 3)
"""How many times over the clips are ingested, and of how many rounds the median is taken."""
SLIDES = 3
"""A filler video is so many collages, of a second each."""


def many_entries(bench: Bench) -> Iterator[Row]:
    count = 150 if bench.trial else ENTRIES
    full = cached(bench.cache / f"banks/{count}", partial(_fill, bench, count))
    empty = cached(bench.cache / "banks/0", partial(_fill, bench, 0))
    yield from added_time(bench, f"{count:,} entries", full, empty)


def added_time(bench: Bench, banked: str, full: Settings, empty: Settings) -> Iterator[Row]:
    """Ingest the clips into two data folders by turns."""
    warm_up(bench)
    for repeats, rounds in [(1, 1)] if bench.trial else SIZES:
        folder = inputs.repeated(bench, repeats)
        ratio = median(ingest_s(folder, full) / ingest_s(folder, empty) for _ in range(rounds))
        name = f"Time to ingest {inputs.duration_s(folder.iterdir()):.0f} s with {banked}, against none"
        yield Row(name, "under 1.1×", f"{ratio:.2f}×")


def looking_back(bench: Bench) -> Iterator[Row]:
    yield from scanning.rows(bench)
    truth = read_truth(bench.sets / "sightings")
    examples = sorted(truth)[::6]
    originals = sorted(set(filter(None, footage.uploads_of(bench).values())))[:4]
    for size, settings in footage.libraries(bench, (200,) if bench.trial else (1000, 10_000, 100_000)):
        for kind, paths in (
            ("picture", [bench.sets / "sightings" / name for name in examples]),
            ("video", [bench.sets / "copies" / name for name in originals]),
        ):
            yield Row(f"A {kind}, among {size:,} filler videos", "", _look_back(settings, paths))


def _look_back(settings: Settings, paths: Sequence[Path]) -> dict[str, str]:
    with closing(Stores(settings)) as stores, closing(Banks(settings, stores, "benchmark")) as banks:
        bank = banks.create(f"benchmark {time.time()}").name
        added = [banks.add.file(bank, path, Label(), actor="benchmark").entry_id for path in paths]
        started = time.perf_counter()
        banks.settle()
        took_s = (time.perf_counter() - started) / len(paths)
        matched = [video_id for entry_id in added for video_id in banks.matched_videos(entry_id, limit=10**6)]
        banks.remove(bank)
        banks.settle()
    false = sum(video_id.startswith("filler") for video_id in matched)
    return {
        "Time": f"{took_s:.1f} s",
        "Real videos found": str(len(matched) - false),
        "Fillers found": str(false),
    }


def ingest_s(videos: Path, settings: Settings) -> float:
    wall_s = measure([*RESIGHT, "ingest", videos, "--data", settings.data]).wall_s
    with Library(settings) as library:
        for video_id in list(library.video_ids()):
            library.delete(video_id)
    return wall_s


def _fill(bench: Bench, count: int, folder: Path) -> None:
    settings = Settings().embedded_in(folder)
    pieces = list(footage.real_pieces(bench, ("instances", "subjects", "broadcasts"))) if count else []
    things = objects.Population(objects.real_objects(bench)[0], count + 1).features(range(count + 1))
    with closing(Stores(settings)) as stores, closing(Banks(settings, stores, "benchmark")) as banks:
        screening, bank = Screening(settings, stores), banks.create("filler").name
        for number in range(count):
            entry_id, random = f"{number:024x}", np.random.default_rng(number)
            kind = (KIND_COPY, KIND_SIGHTING, KIND_OBJECT)[number % 3]
            if kind == KIND_COPY:
                contents = _video(
                    entry_id, [footage.collage_of(pieces, random) for _ in range(SLIDES)], stores.blobs
                )
            elif kind == KIND_SIGHTING:
                contents = store_example(entry_id, _example(footage.collage_of(pieces, random)), stores.blobs)
            else:
                thing = next(things)
                thing.embeddings[0].model_id = settings.reid.model_id
                contents = EntryContents(objects=thing.objects[:1], embeddings=thing.embeddings[:1])
            entries.add(stores.catalog, "benchmark", Entry(entry_id=entry_id, bank=bank, kind=kind), contents)
            screening.signal(kind).index(entry_id, contents)
            jobs.finish(
                stores.catalog, jobs.take(stores.catalog, lease_s=1)
            )  # there is nothing to look back at
        stores.index().collections.settle()


def _video(entry_id: str, slides: Sequence[footage.Piece], blobs: Blobs) -> EntryContents:
    frames = pack_frames(DescribedFrame(second + 0.5, 0, points) for second, (_, points) in enumerate(slides))
    small = [cv2.resize(grey, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA) for grey, _ in slides]
    strip, path = (
        pack_thumbnails([each for each in small for _ in range(STRIP_RATE)]),
        f"{entry_folder(entry_id)}/all",
    )
    blobs.write(path, frames + strip)
    piece = StripPiece(blob=path, offset=len(frames), size=len(strip))
    return EntryContents(
        media=Media(duration_s=SLIDES, width=distractors.WIDTH, height=distractors.HEIGHT, strip=[piece]),
        shots=[Shot(end_s=SLIDES)],
        chunks=[Chunk(end_s=SLIDES, blob=path, size=len(frames))],
    )


def _example(piece: footage.Piece) -> Example:
    """With a collage's own points, of which it has as many as a real example has at all its sizes."""
    grey, points = piece
    looks = points, points.inverted(), points.mirrored()
    descriptors = np.concatenate([look.descriptors for look in looks])
    return Example(
        cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR),
        (grey, 255 - grey, cv2.flip(grey, 1)),
        np.concatenate([look.points for look in looks]),
        np.arange(len(looks)).repeat(len(points)),
        np.tile(np.arange(len(points)), len(looks)),
        descriptors,
        *vocabulary().near_words(descriptors, PROBES),
        np.tile(cosines(points.descriptors, vocabulary().background).max(1), len(looks)),
    )
