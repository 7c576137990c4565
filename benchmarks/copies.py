"""Times the check for copies as a collection grows, and counts the bytes that copies need.

OPENBLAS_NUM_THREADS=1 python -m benchmarks.copies SET [--videos 1000 10000] [--uploads 12]

SET is a labelled set of copies. Some of its uploads are checked against their originals and filler. A filler
video is written straight to the stores. It points at the blobs of an original that no upload is a copy of,
and its terms are drawn afresh from the words of all such originals, so that common words stay common.
"""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from resight.consumers.chunks import describe_chunks, index_chunks
from resight.consumers.copies import CopyChecker
from resight.consumers.shots import ShotsStage
from resight.copies.candidates import indexed_vector
from resight.evaluation.sets import read_truth
from resight.search.terms import TURNS, SparseVector
from resight.settings import Settings
from resight.storage.catalog import chunks, outlines, results
from resight.storage.footage import open_footage
from resight.storage.local_features import read_chunks
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Features, Shots, Tracklets
from resight.v1.upload_pb2 import Upload

SOURCES = 12
BATCH = 100


def analyse(folder: Path, names: Sequence[str], settings: Settings, stores: Stores) -> Iterator[Features]:
    """Into the catalog and the blobs, with no network and not into the index."""
    with closing(ShotsStage(settings, stores)) as shots:
        for name in names:
            found = shots(Upload(video_id=name, revision=1, uri=(folder / name).resolve().as_uri()))
            parts = {part: getattr(found, part) for part in ("upload", "media", "shots", "keyframes")}
            features = Features(chunks=describe_chunks(Tracklets(**parts), stores.blobs, settings), **parts)
            results.record_analysis(stores.catalog, features)
            yield features


def vectors_of(video: Features, stores: Stores) -> list[SparseVector]:
    footage = open_footage(Shots(upload=video.upload, media=video.media, shots=video.shots), stores)
    records = chunks.chunks_of(stores.catalog, video.upload.video_id)
    return [indexed_vector(footage, chunk) for _, chunk in read_chunks(stores, records)]


def add_filler(numbers: range, sources: Sequence[Features], stores: Stores) -> None:
    random, real = np.random.default_rng(numbers.start), [vectors_of(each, stores) for each in sources]
    words = np.concatenate([vector.terms for own in real for vector in own]) // TURNS

    def drawn_like(vector: SparseVector) -> SparseVector:
        count = len(vector.terms)
        terms = np.unique(random.choice(words, count) * TURNS + random.integers(TURNS, size=count))
        return SparseVector(terms, vector.weights[: len(terms)])

    for start in range(0, len(numbers), BATCH):
        batch = {f"filler-{number}": number % len(sources) for number in numbers[start : start + BATCH]}
        with stores.catalog.writing() as connection:
            for video_id, source in batch.items():
                filler = Features()
                filler.CopyFrom(sources[source])
                filler.upload.video_id = video_id
                chunks.insert(connection, filler)
                outlines.insert(connection, filler)
        stores.chunk_index().add(
            (record, drawn_like(vector))
            for video_id, source in batch.items()
            for record, vector in zip(chunks.chunks_of(stores.catalog, video_id), real[source], strict=True)
        )


def processor_s() -> float:
    """Of this process and the index's."""
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:2]) for each in (own, *own.children(recursive=True)))


def print_sizes(videos: Sequence[Features]) -> None:
    hours = sum(video.media.duration_s for video in videos) / 3600
    strip = sum(piece.size for video in videos for piece in video.media.strip)
    features = sum(chunk.size for video in videos for chunk in video.chunks)
    print(f"an hour: {strip / hours / 1e6:.0f} MB of strip, {features / hours / 1e6:.0f} MB of features")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("--videos", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--uploads", type=int, default=12)
    options = parser.parse_args()
    truth = read_truth(options.set)
    uploads = {name: truth[name]["original"] for name in sorted(truth)[: options.uploads]}
    originals = sorted(set(filter(None, uploads.values())))
    others = sorted({labels["original"] for labels in truth.values()} - {None, *originals})[:SOURCES]

    with TemporaryDirectory() as folder:
        settings = Settings().embedded_in(Path(folder))
        with closing(Stores(settings)) as stores:
            sources = list(analyse(options.set, others, settings, stores))
            videos = list(analyse(options.set, [*originals, *uploads], settings, stores))
            print_sizes([*sources, *videos])
            upload_s = sum(video.media.duration_s for video in videos[len(originals) :])
            for name in originals:
                index_chunks(name, stores)
            check, stored, first_s = CopyChecker(settings.copies, stores), len(originals), None
            check(next(iter(uploads)))  # loads what a check needs
            for size in sorted(options.videos):
                add_filler(range(stored, size), sources, stores)
                stored, started = max(stored, size), processor_s()
                found = {name: {each.ours.other_video_id for each in check(name)} for name in uploads}
                took_s = processor_s() - started
                first_s = first_s or took_s
                caught = [original in found[name] for name, original in uploads.items() if original]
                print(
                    f"{stored:,} videos: {1000 * took_s / upload_s:.0f} ms of CPU a second of upload, "
                    f"{took_s / first_s:.2f} of the first; {sum(caught)} of {len(caught)} copies found",
                    flush=True,
                )


if __name__ == "__main__":
    main()
