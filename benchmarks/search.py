"""Search by example: against an exhaustive peer, and among hours of distractors through `resight serve`.

python benchmarks/search.py SETS --cache DIR --prepare
python benchmarks/search.py SETS --cache DIR

SETS holds `sightings`, and the sets from which the distractors are made. Remove DIR/stores after a change
to the analysis or to a store's format.
"""

import argparse
import json
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from statistics import fmean

import exhaustive_search
import grpc
import numpy as np
from distractors import add_distractors
from measuring import RESIGHT

from resight import Library, Settings
from resight.evaluation.sightings import TrueBoxes, read_hits, score_sightings
from resight.search.sightings import Sighting
from resight.v1.search_pb2 import Sightings
from resight.v1.search_service_pb2 import SearchRequest
from resight.v1.search_service_pb2_grpc import SearchServiceStub
from resight.v1.video_service_pb2 import GetMatchesRequest
from resight.v1.video_service_pb2_grpc import VideoServiceStub

Truth = Mapping[str, TrueBoxes]
PATIENT_S = 60
LOOKUP_EVERY_S = 0.05


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=lambda typed: Path(typed).resolve())
    parser.add_argument("--cache", type=lambda typed: Path(typed).resolve(), required=True)
    parser.add_argument("--prepare", action="store_true", help="fill the cache, and time nothing")
    parser.add_argument("--hours", type=float, default=5.5, help="of distractors")
    parser.add_argument("--deadline", type=float, default=1, help="seconds for a call")
    parser.add_argument("--peer-every", type=int, default=3, help="the peer is given every Nth example")
    options = parser.parse_args()
    alone, crowded = (
        Settings().embedded_in(options.cache / "stores" / name) for name in ("alone", f"{options.hours}h")
    )
    with chdir(options.sets / "sightings"):
        truth = json.loads(Path("truth.json").read_bytes())
        with Library(alone) as library:
            library.ingest("videos")
        if not crowded.data.exists():
            shutil.copytree(alone.data, crowded.data, symlinks=True)
        add_distractors(options.hours, options.sets, options.cache / "distractors", crowded)
        frames = exhaustive_search.describe_videos(Path(), options.cache / "peer.pickle")
        if not options.prepare:
            _against_the_peer(alone, frames, truth, options.peer_every)
            del frames
            _among_distractors(crowded, truth, options.deadline)


def _against_the_peer(settings: Settings, frames: exhaustive_search.Frames, truth: Truth, every: int) -> None:
    with Library(settings) as library:

        def search(example: str) -> list[Sighting]:
            return read_hits(library.search(example))

        _run("resight, every example", search, truth)
        some = dict(list(truth.items())[::every])
        ours_s = _run(f"resight, {len(some)} examples", search, some)
    theirs_s = _run(
        "the peer, the same", lambda example: exhaustive_search.search(Path(example), frames), some
    )
    print(f"resight is {theirs_s / ours_s:.1f} times as fast")


def _among_distractors(settings: Settings, truth: Truth, deadline_s: float) -> None:
    with _serving(settings) as channel:
        answers: list[Sightings] = []

        def search(example: str, timeout_s: float) -> list[Sighting]:
            request = SearchRequest(picture=Path(example).read_bytes())
            try:
                answers.append(SearchServiceStub(channel).Search(request, timeout=timeout_s).sightings)
            except grpc.RpcError as error:
                print(f"{example}: {error.code().name}")
                return []
            return read_hits(answers[-1])

        search(next(iter(truth)), PATIENT_S)  # the index loads
        for timeout_s in (PATIENT_S, deadline_s):
            answers.clear()
            with _lookups(channel) as waits_s:
                _run(
                    f"serve, deadline {timeout_s:g} s", lambda example, s=timeout_s: search(example, s), truth
                )
            if answers:
                examined, late = (
                    fmean(each.examined_chunks for each in answers),
                    sum(each.timed_out for each in answers),
                )
                print(f"  examined {examined:.0f} of {answers[0].total_chunks} chunks; {late} cut short")
            median, worst = 1000 * np.quantile(waits_s, [0.5, 0.99])
            print(f"  lookups meanwhile: median {median:.0f} ms, 99th percentile {worst:.0f} ms")


def _run(name: str, search: Callable[[str], Sequence[Sighting]], truth: Truth) -> float:
    """Print the figures of a search for each example, and return the mean time of one."""
    hits, times_s = {}, []
    for example in truth:
        started = time.perf_counter()
        hits[example] = search(example)
        times_s.append(time.perf_counter() - started)
    figures = ", ".join(f"{name} {figure:.3f}" for name, figure in score_sightings(hits, truth).items())
    print(f"{name}: {fmean(times_s):.2f} s a query, {max(times_s):.2f} s at most; {figures}", flush=True)
    return fmean(times_s)


@contextmanager
def _serving(settings: Settings) -> Iterator[grpc.Channel]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        *RESIGHT,
        "serve",
        "--data",
        settings.data,
        "--set",
        f"api.port={port}",
        "--set",
        "monitoring.port=0",
    ]
    with subprocess.Popen(command) as server, grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
        try:
            grpc.channel_ready_future(channel).result(PATIENT_S)
            yield channel
        finally:
            server.terminate()


@contextmanager
def _lookups(channel: grpc.Channel) -> Iterator[list[float]]:
    """Ask for a video's matches again and again, and note how long each answer takes."""
    waits_s, ended = [], threading.Event()

    def ask() -> None:
        while not ended.wait(LOOKUP_EVERY_S):
            started = time.perf_counter()
            VideoServiceStub(channel).GetMatches(
                GetMatchesRequest(video_id="distractor-0-0"), timeout=PATIENT_S
            )
            waits_s.append(time.perf_counter() - started)

    asking = threading.Thread(target=ask)
    asking.start()
    try:
        yield waits_s
    finally:
        ended.set()
        asking.join()


if __name__ == "__main__":
    main()
