"""Whether banks catch what they should, filled before the uploads and after."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np

from benchmarks.measuring import Bench, Row
from resight import Library, Settings
from resight.evaluation.sets import read_truth
from resight.matches.related import related_videos
from resight.moderation.banks.service import Banks
from resight.moderation.texts import Label, action_word
from resight.moderation.verdicts.service import Verdicts
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import ACTION_BLOCK, ACTION_REVIEW, Action, Verdict
from resight.v1.video_service_pb2 import GetRelatedVideosRequest
from tests.clips import write_video
from tests.servers.kafka import Kafka
from tests.service import Service

BANKED = [f"originals/{number:02}.mp4" for number in (*range(8), *range(24, 28))]
VIRAL_COPIES = 300
VIRAL_S = 2


def copies(bench: Bench) -> Iterator[Row]:
    with chdir(bench.sets / "copies"), _library() as library:
        yield from _copy_rows(bench, "embedded", library.settings, library.ingest)


def copies_through_kafka(bench: Bench) -> Iterator[Row]:
    folder = bench.sets / "copies"
    with (
        chdir(folder),
        TemporaryDirectory() as scratch,
        Kafka() as kafka,
        Service(kafka, Path(scratch), light=False, base={}, upload_roots=folder.as_uri()) as service,
    ):

        def upload(names: Sequence[str]) -> None:
            service.send(*({"video_id": name, "uri": (folder / name).as_uri()} for name in names))
            service.drain(limit_s=3600)

        service.start()
        yield from _copy_rows(bench, "through Kafka", service.settings, upload)
        service.drain()
        events = sorted(map(Verdict.FromString, service.values("verdicts")), key=lambda each: each.sequence)
        published = {event.video_id: event.version for event in events}
        held = {verdict.video_id: verdict.version for verdict in Verdicts(service.catalog).every()}
        yield Row(
            "The topic's last word on each video is the catalog's",
            "yes",
            "yes" if published == held else "no",
        )


def sightings(bench: Bench) -> Iterator[Row]:
    with chdir(bench.sets / "sightings"), _library() as library:
        truth = dict(list(read_truth(Path()).items())[:: 12 if bench.trial else 1])
        wanted = {(example, video) for example, videos in truth.items() for video in videos}
        uploads = sorted({video for _, video in wanted}) if bench.trial else ["videos"]
        found = _both_orders(library.settings, ACTION_REVIEW, list(truth), lambda: library.ingest(uploads))
        found["`resight search`"] = {
            (example, hit.video_id)
            for example in truth
            for hit in library.search(example).hits
            if hit.confident
        }
    for order, pairs in found.items():
        right = len(pairs & wanted)
        measured = {"Precision": f"{right / max(len(pairs), 1):.3f}", "Recall": f"{right / len(wanted):.3f}"}
        yield Row(f"Sightings, {order}", "" if "search" in order else "0.95", measured)


def viral(bench: Bench) -> Iterator[Row]:
    """Each copy of a clip's first seconds is cropped, lit and mirrored its own way. Its last are no copy."""
    with av.open(bench.sets / "copies" / BANKED[0]) as container:
        fps = container.streams.video[0].average_rate or 25
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    clip, sequel = frames[: round(VIRAL_S * fps)], frames[-round(VIRAL_S * fps) :]
    names = [f"copy-{number}.mp4" for number in range(10 if bench.trial else VIRAL_COPIES)]
    with TemporaryDirectory() as scratch, chdir(scratch), _library() as library:
        write_video(Path("clip.mp4"), clip, fps)
        write_video(Path("sequel.mp4"), sequel, fps)
        for seed, name in enumerate(names):
            write_video(Path(name), _edited(clip, np.random.default_rng(seed)), fps)
        found = _both_orders(
            library.settings, ACTION_BLOCK, ["clip.mp4"], lambda: library.ingest(["sequel.mp4", *names])
        )
        for order, pairs in found.items():
            blocked = {video for _, video in pairs} & set(names)
            yield Row(
                f"Copies of a viral clip that are blocked, {order}", "all", f"{len(blocked)} of {len(names)}"
            )
        with (
            closing(Stores(library.settings)) as stores,
            closing(Banks(library.settings, stores, "benchmark")) as banks,
        ):
            request = GetRelatedVideosRequest(video_id="sequel.mp4")
            named = len(related_videos(request, stores).videos)
            for bank in banks.listed():
                banks.remove(bank.name)
            banks.settle()
            unbanked = len(related_videos(request, stores).videos)
    yield Row("Of those, named as related to a later part of the scene", "0", str(named))
    yield Row("The same, with no bank", "", str(unbanked))


@contextmanager
def _library() -> Iterator[Library]:
    with TemporaryDirectory() as folder, Library(Settings().embedded_in(Path(folder))) as library:
        yield library


def _copy_rows(
    bench: Bench, way: str, settings: Settings, upload: Callable[[list[str]], object]
) -> Iterator[Row]:
    truth = dict(list(read_truth(Path()).items())[:: 10 if bench.trial else 1])
    wanted = {name for name, labels in truth.items() if labels["original"] in BANKED}
    for order, pairs in _both_orders(settings, ACTION_BLOCK, BANKED, lambda: upload(list(truth))).items():
        blocked = {video for _, video in pairs}
        measured = {
            "Copies": f"{len(blocked & wanted)} of {len(wanted)}",
            "Other uploads": f"{len(blocked - wanted)} of {len(truth) - len(wanted)}",
        }
        yield Row(f"Blocked {way}, {order}", "95%", measured)


def _both_orders(
    settings: Settings, action: Action.ValueType, entries: Sequence[str], upload: Callable[[], object]
) -> dict[str, set[tuple[str, str]]]:
    """The pairs of an entry and a video that each of two like banks flags."""
    found: dict[str, set[tuple[str, str]]] = {"banked before": set(), "banked after": set()}
    with closing(Stores(settings)) as stores, closing(Banks(settings, stores, "benchmark")) as banks:
        for bank in found:
            banks.create(bank, action_word(action))
            for entry in entries:
                banks.add.file(bank, Path(entry), Label(external_id=entry), actor="benchmark")
            banks.settle()
            if bank == "banked before":
                upload()
        for verdict in Verdicts(stores.catalog).every():
            for evidence in verdict.evidence:
                if evidence.action == verdict.action == action:
                    found[evidence.bank].add((evidence.external_id, verdict.video_id))
    return found


def _edited(clip: Sequence[np.ndarray], random: np.random.Generator) -> Iterator[np.ndarray]:
    height, width = clip[0].shape[:2]
    left, right, top, bottom = (random.uniform(0, 0.1, 4) * (width, width, height, height)).astype(int)
    gain, step = random.uniform(0.8, 1.2), random.choice((1, -1))
    for frame in clip:
        cropped = frame[top : height - bottom, left : width - right][:, ::step]
        yield cv2.convertScaleAbs(cv2.resize(cropped, (width, height)), alpha=gain)
