"""What descriptions add to an ingest, and how fast and complete a search by words is at scale."""

import resource
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import inputs
from benchmarks.measuring import RESIGHT, Bench, Row, measure
from benchmarks.scale.filling import cached, in_bulk, segment_ends, video_id, video_row
from benchmarks.scale.serving import PATIENT_S, seconds_of, serving, warm
from resight import Library, Settings
from resight.evaluation.labels import read_truth
from resight.models.arrays import Array, unit
from resight.search.descriptions import scorer_for
from resight.search.frame_vectors import NAME, FrameVectors
from resight.storage.catalog import schema
from resight.storage.catalog.derived_schema import derived_data
from resight.storage.index.backend import Point
from resight.storage.index.collections import DENSE_SEGMENTS, VIDEO_FIELDS, point_id
from resight.storage.index.frames import KIND
from resight.storage.stores import Stores
from resight.v1.search_service_pb2 import SearchRequest
from resight.v1.search_service_pb2_grpc import SearchServiceStub
from resight.vision.recognition.background import BACKGROUND

DESCRIPTIONS, RUNS, REPEATS = 100, 3, 4
VIDEOS, KEYFRAMES_A_VIDEO, BATCH = 100_000, 2, 512
STEP = 0.5
"""A filler keyframe is a real one, plus a step of this size that follows the real ones' covariance."""
SEARCHES, TOP = 20, 100


def cost(bench: Bench) -> Iterator[Row]:
    """Whole commands on the `speed` clips, with and without descriptions by turns."""
    folder = inputs.repeated(bench, 1 if bench.trial else REPEATS)

    def ingest_s(descriptions: int) -> Array:
        with TemporaryDirectory() as data:
            with Library(Settings(data=Path(data)), actor="benchmark") as library:
                words = [f"{each} in the rain" for each in BACKGROUND[:descriptions]]
                library.bank_words(library.banks.create("words").name, words)
            before_s = _children_cpu_s()
            wall_s = measure([*RESIGHT, "ingest", folder, "--data", data]).wall_s
            return np.array([wall_s, _children_cpu_s() - before_s])

    if not bench.trial:
        ingest_s(1)  # which compiles the networks
    wall, cpu = np.median(
        [ingest_s(DESCRIPTIONS) / ingest_s(0) for _ in range(1 if bench.trial else RUNS)], 0
    )
    yield Row(f"Time of an ingest with {DESCRIPTIONS} descriptions, against none", "1.35×", f"{wall:.2f}×")
    yield Row("The same in CPU time", "", f"{cpu:.2f}×")


def search(bench: Bench) -> Iterator[Row]:
    """Each search is for another caption of `policies`, so its time includes encoding the words."""
    videos = 2000 if bench.trial else VIDEOS
    settings = cached(bench.cache / f"scale/words-{videos}", partial(_fill, bench, videos))
    truth = read_truth(bench.sets / "policies")
    captions = [labels["caption"] for labels in truth.values() if labels.get("caption")][: 1 + SEARCHES]
    warm(settings.data)
    answers = {}
    with serving(settings.data, f"search.serving.limit_s={PATIENT_S}") as channel:

        def ask(words: str) -> None:
            request = SearchRequest(words=words, top=TOP)
            answers[words] = SearchServiceStub(channel).Search(request, timeout=PATIENT_S).sightings

        times_s = [seconds_of(partial(ask, words)) for words in captions][1:]
    yield Row(f"A search by words at {videos:,} videos, median", "0.3 s", f"{median(times_s):.2f} s")
    yield Row(f"The slowest of {SEARCHES}", "", f"{max(times_s):.2f} s")

    with closing(Stores(settings)) as stores:
        index, shares = FrameVectors(settings, stores).index, []
        for words, found in answers.items():
            exact = index.nearest(scorer_for(words, settings.inference).weights, TOP, exact=True)
            best = {hit.video_id for hit in exact}
            shares.append(len(best & {hit.video_id for hit in found.hits}) / len(best))
        exact_s = seconds_of(
            partial(index.nearest, scorer_for(words, settings.inference).weights, TOP, exact=True)
        )
    yield Row(f"Share of an exact search's top {TOP} that it finds", "", f"{fmean(shares):.3f}")
    yield Row("The exact query of a look back", "", f"{exact_s:.2f} s")


def _real_keyframes(bench: Bench) -> Array:
    if not (path := bench.cache / "scale/keyframes.npy").exists():
        with TemporaryDirectory() as data:
            settings = Settings().embedded_in(Path(data))
            with Library(settings) as library:
                outcomes = library.ingest(bench.sets / "policies" / "videos")
                library.search_words("anything")
            with closing(Stores(settings)) as stores:
                stored = (FrameVectors(settings, stores).stored(each.video_id) for each in outcomes)
                path.parent.mkdir(parents=True, exist_ok=True)
                np.save(path, np.vstack([frames.outputs for _, frames in stored]))
    return np.load(path)


def _fill(bench: Bench, videos: int, folder: Path) -> None:
    """Only what a search reads is filled: the videos' rows, and their points with their receipts."""
    real, random = _real_keyframes(bench), np.random.default_rng(0)
    steps = (real - real.mean(0)) / len(real) ** 0.5
    ends = segment_ends(videos * KEYFRAMES_A_VIDEO, DENSE_SEGMENTS)
    with in_bulk(folder) as stores:
        collections = stores.index().collections
        collections.ensure(name := collections.name(KIND, NAME), real.shape[1], VIDEO_FIELDS)
        for start in range(0, videos, BATCH):
            numbers = range(start, min(start + BATCH, videos))
            with stores.catalog.writing() as connection:
                connection.execute(schema.videos.insert(), list(map(video_row, numbers)))
                connection.execute(
                    schema.analyses.insert(),
                    [{"video_id": video_id(each), "features": b""} for each in numbers],
                )
            owners = [video_id(each) for each in numbers for _ in range(KEYFRAMES_A_VIDEO)]
            noise = random.standard_normal((len(owners), len(real)), np.float32) @ steps
            vectors = unit(random.choice(real, len(owners)) + STEP * noise)
            payload = {"revision": 1, "times_s": [0, 0.5, 1]}
            collections.upsert(
                name,
                [
                    Point(point_id(owner, place), vector.tolist(), payload | {"video_id": owner})
                    for place, (owner, vector) in enumerate(zip(owners, vectors, strict=True))
                ],
            )
            if numbers.stop * KEYFRAMES_A_VIDEO in ends:
                collections.compact()
        with stores.catalog.writing() as connection:  # one row records that words are in use
            row = {"name": NAME, "video_id": video_id(0), "revision": 1, "source": "", "content": b""}
            connection.execute(derived_data.insert(), row)


def _children_cpu_s() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
