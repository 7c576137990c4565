"""Lookups by gRPC at a million objects: their rate, their recall, and how they bear ingest and indexing."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count, cycle
from pathlib import Path
from statistics import fmean, median

import grpc
import numpy as np
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from benchmarks.measuring import Bench, Row
from benchmarks.scale.exact import TOP, exact_answers
from benchmarks.scale.filling import video_id
from benchmarks.scale.objects import A_VIDEO, Population, library_of, majors_in
from benchmarks.scale.serving import PATIENT_S, asking, p99_ms, serving, under_load, warm
from resight.settings import Settings
from resight.storage.index import objects
from resight.storage.stores import Stores
from resight.v1 import video_service_pb2 as calls
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_PENDING
from resight.v1.video_service_pb2_grpc import VideoServiceStub

ROUNDS, CALLS = 3, 2000
EVERY_S = 0.02
PHASE_S = 20
WRITES_A_SECOND = 25
"""Videos' worth of objects: a part is then sealed and built in every phase."""


def rows(bench: Bench) -> Iterator[Row]:
    settings, population = library_of(bench, 1000 if bench.trial else 100_000)
    exact, at = exact_answers(settings, population.videos), f"at {population.videos * A_VIDEO:,} objects"
    clips = bench.sets / "speed/videos"
    warm(settings.data)
    with serving(settings.data, f"upload_roots={clips.as_uri()}") as channel:
        stub = VideoServiceStub(channel)
        numbers = np.random.default_rng(1).integers(population.videos, size=ROUNDS * CALLS)
        matches = [calls.GetMatchesRequest(video_id=video_id(number)) for number in numbers]
        similar = [
            calls.FindSimilarObjectsRequest(video_id=one, object_id=own, top=TOP) for one, own, _ in exact
        ]

        found = (stub.FindSimilarObjects(request, timeout=PATIENT_S).matches.objects for request in similar)
        shared = (
            len({match.other_object_id for match in ours} & set(best)) / len(best)
            for ours, (*_, best) in zip(found, exact, strict=True)
        )
        yield Row(
            f"gRPC objects like this, {at}: recall@10 against exact search", "0.95", f"{fmean(shared):.3f}"
        )

        lookups = {
            "GetMatches": _rotating(stub.GetMatches, matches),
            "FindSimilarObjects": _rotating(stub.FindSimilarObjects, similar),
        }
        _ingest(stub, sorted(clips.glob("*.mp4"))[:1], 0)  # the networks load
        yield _rate(channel, matches, at)
        phase_s = 2 if bench.trial else PHASE_S
        idle = _p99s(lookups, lambda: time.sleep(phase_s))
        busy = _p99s(lookups, lambda: _ingest_and_index(stub, clips, population, settings, phase_s))
    for name, idle_ms, busy_ms in zip(lookups, idle, busy, strict=True):
        yield Row(
            f"`{name}` p99 during ingest and indexing, against idle",
            "at most 3×",
            {"Ratio": f"{busy_ms / idle_ms:.1f}×", "Busy": f"{busy_ms:.1f} ms", "Idle": f"{idle_ms:.1f} ms"},
        )


def _rate(channel: grpc.Channel, requests: Sequence[calls.GetMatchesRequest], at: str) -> Row:
    rates, health_rates, times_s = [], [], []
    for number in range(ROUNDS):
        health_rates.append(under_load(HealthStub(channel).Check, [HealthCheckRequest()] * CALLS)[0])
        rate, its_times_s = under_load(VideoServiceStub(channel).GetMatches, requests[number::ROUNDS])
        rates.append(rate)
        times_s += its_times_s
    rate = median(rates)
    return Row(
        f"gRPC matches of a video, {at}, against the health check's rate",
        "0.33 or more",
        {
            "Ratio": f"{rate / median(health_rates):.2f}",
            "Calls a second": f"{rate:,.0f}",
            "p99": f"{p99_ms(times_s):.1f} ms",
        },
    )


def _rotating(method: Callable[..., object], requests: Sequence[object]) -> Callable[[], object]:
    endless = cycle(requests)
    return lambda: method(next(endless), timeout=PATIENT_S)


def _p99s(lookups: dict[str, Callable[[], object]], meanwhile: Callable[[], None]) -> list[float]:
    first, second = lookups.values()
    with asking(first, EVERY_S) as first_s, asking(second, 2 * EVERY_S) as second_s:
        meanwhile()
    return [p99_ms(first_s), p99_ms(second_s)]


def _ingest_and_index(
    stub: VideoServiceStub, clips: Path, population: Population, settings: Settings, seconds: float
) -> None:
    with ThreadPoolExecutor(1) as writer:
        writing = writer.submit(_write_objects, population, settings, seconds)
        _ingest(stub, sorted(clips.glob("*.mp4")), seconds)
        writing.result()


def _ingest(stub: VideoServiceStub, paths: Sequence[Path], seconds: float) -> None:
    """The server itself analyses each clip again and again. It is deleted between, or it would be reused."""
    until, waiting = time.monotonic() + seconds, dict.fromkeys(paths, False)
    while waiting:
        for path, is_submitted in list(waiting.items()):
            asked = calls.GetVideoRequest(video_id=path.name, omit_boxes=True)
            if is_submitted and stub.GetVideo(asked).video.status == STATUS_PENDING:
                continue
            stub.DeleteVideo(calls.DeleteVideoRequest(video_id=path.name))
            if is_submitted and time.monotonic() > until:
                del waiting[path]
            else:
                stub.SubmitVideo(
                    calls.SubmitVideoRequest(upload=Upload(video_id=path.name, uri=path.as_uri()))
                )
                waiting[path] = True
        time.sleep(0.25)


def _write_objects(population: Population, settings: Settings, seconds: float) -> None:
    """To the same index process, in a collection that is dropped afterwards."""
    until = time.monotonic() + seconds
    with closing(Stores(settings)) as stores:
        for number in count(population.videos):
            [video] = population.features(range(number, number + 1))
            for embedding in video.embeddings:
                embedding.model_id = "written meanwhile"
            stores.index().add(majors_in(video))
            time.sleep(1 / WRITES_A_SECOND)
            if time.monotonic() > until:
                break
        collections = stores.index().collections
        collections.settle()
        collections.drop(collections.name(objects.KIND, "written meanwhile"))
