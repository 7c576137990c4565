"""Whether a bank of many pictures still finds what a search is sure of, and what each check then costs."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.banks.filler import filler_picture, photographs
from benchmarks.measuring import Bench, Row
from resight import Settings
from resight.evaluation.sets import read_truth
from resight.moderation.banks import entries, video_entries
from resight.moderation.banks.service import Banks
from resight.moderation.signals.contents import stored_chunks
from resight.moderation.signals.picture_examples import store_example
from resight.moderation.signals.pictures import PictureSignal
from resight.storage.blobs import Blobs
from resight.storage.files import Fingerprint
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import KIND_SIGHTING, Entry
from resight.v1.stored_pb2 import Analysis, EntryContents
from resight.video.decoder import Decoder
from resight.vision.instance_search.example import prepare
from resight.vision.instance_search.example_files import read_picture
from resight.vision.instance_search.finder import find_sightings

GOALS = {36: "1.0", 3300: "0.97", 10_000: "0.95"}


def many_pictures(bench: Bench) -> Iterator[Row]:
    """The examples are the newest entries, so in a large bank each must win a vote."""
    settings, folder, kept = Settings(), bench.sets / "sightings", bench.cache / "banked-pictures"
    (kept / "blobs").mkdir(parents=True, exist_ok=True)
    blobs, truth = Blobs(kept / "blobs"), read_truth(folder)
    names = sorted(truth)[:: 12 if bench.trial else 1]
    paths = sorted({folder / video for name in names for video in truth[name]} | set(_others(bench)))
    videos = dict(_videos(paths, settings, blobs))
    every_chunk = [chunk for video in videos.values() for chunk in stored_chunks(video, blobs)]
    examples, sure = {}, set()
    for name in names:
        picture = read_picture((folder / name).read_bytes(), settings.search.example)
        example, entry_id = prepare(picture), Path(name).stem
        examples[entry_id] = store_example(entry_id, example, blobs)
        found = find_sightings(example, every_chunk, settings.search).sightings
        sure |= {(entry_id, each.video_id) for each in found if each.confident}
    for count, goal in ({60: ""} if bench.trial else GOALS).items():
        banked = dict(_fillers(bench, count - len(examples), kept, blobs)) | examples
        yield from _rows(banked, videos, sure, examples, goal, kept)


def _rows(
    banked: Mapping[str, EntryContents],
    videos: Mapping[str, Analysis],
    sure: set[tuple[str, str]],
    examples: Mapping[str, EntryContents],
    goal: str,
    kept: Path,
) -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        settings = Settings(data=Path(scratch), blobs=(kept / "blobs").as_uri())
        with closing(Stores(settings)) as stores, closing(Banks(settings, stores, "benchmark")) as banks:
            bank = banks.create("pictures", "block").name
            for entry_id, contents in banked.items():
                entry = Entry(entry_id=entry_id, bank=bank, kind=KIND_SIGHTING)
                entries.add(stores.catalog, "benchmark", entry, contents)
            signal, started_s = PictureSignal(settings, stores), time.process_time()
            signal.check(Analysis())
            loaded_s = time.process_time()
            found = {
                (each.entry_id, name): each for name, its in videos.items() for each in signal.check(its)
            }
            checked_s = time.process_time()
    wrong = [
        (name, each.inconclusive) for (entry_id, name), each in found.items() if entry_id not in examples
    ]
    flagged, blocked = {name for name, _ in wrong}, {name for name, in_doubt in wrong if not in_doubt}
    rate_ms = 1000 * (checked_s - loaded_s) / sum(video.media.duration_s for video in videos.values())
    measured = {
        "Sure sightings found": f"{len(sure & found.keys()) / len(sure):.3f}",
        "Videos that filler flags": f"{len(flagged)} of {len(videos)}",
        "Videos that it blocks": str(len(blocked)),
        "CPU to load": f"{loaded_s - started_s:.1f} s",
        "CPU for a second of video": f"{rate_ms:.0f} ms",
    }
    yield Row(f"{len(banked):,} pictures", goal, measured)


def _others(bench: Bench) -> Iterator[Path]:
    return iter(()) if bench.trial else (bench.sets / "sightings/videos").iterdir()


def _videos(paths: list[Path], settings: Settings, blobs: Blobs) -> Iterator[tuple[str, Analysis]]:
    """Decoded and described as an upload is, but by no network."""
    with closing(Decoder(settings.video)) as decoder:
        for path in paths:
            found = video_entries.of_file(path.stem, path, Fingerprint("", ""), decoder, settings, blobs)
            video = Analysis(
                media=found.media, shots=found.shots, keyframes=found.keyframes, chunks=found.chunks
            )
            video.upload.video_id = path.stem
            yield path.stem, video


def _fillers(bench: Bench, count: int, kept: Path, blobs: Blobs) -> Iterator[tuple[str, EntryContents]]:
    """Each takes some 70 ms to prepare, and is kept for later runs."""
    photos = cache(lambda: photographs(bench.sets))
    for number in range(count):
        entry_id = f"{number:024x}"
        if not (path := kept / entry_id).exists():
            example = prepare(filler_picture(number, photos()))
            path.write_bytes(store_example(entry_id, example, blobs).SerializeToString())
        yield entry_id, EntryContents.FromString(path.read_bytes())
