"""Search by example: against an exhaustive peer, and among hours of distractors through `resight serve`."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import chdir
from functools import partial
from pathlib import Path
from statistics import fmean

import grpc

from benchmarks import exhaustive_search
from benchmarks.distractors import add_distractors
from benchmarks.measuring import Bench, Row
from benchmarks.scale.filling import cached
from benchmarks.scale.serving import PATIENT_S, asking, p99_ms, seconds_of, serving
from resight import Library, Settings
from resight.evaluation.search_scores import TrueBoxes, read_hits, score_sightings
from resight.evaluation.sets import read_truth
from resight.v1.search_service_pb2 import SearchRequest
from resight.v1.search_service_pb2_grpc import SearchServiceStub
from resight.v1.video_service_pb2 import GetMatchesRequest
from resight.v1.video_service_pb2_grpc import VideoServiceStub
from resight.vision.instance_search.sightings import Sighting

Truth = Mapping[str, TrueBoxes]
Search = Callable[[str], Sequence[Sighting]]

HOURS = 5.5
DEADLINE_S = 1
PEER_EVERY = 3
LOOKUP_EVERY_S = 0.05


def rows(bench: Bench) -> Iterator[Row]:
    folder, cache, hours = bench.sets / "sightings", bench.cache / "search", 0.05 if bench.trial else HOURS
    truth = examples_of(bench)
    with chdir(folder):
        alone = cached(cache / "alone", _ingest)
        crowded = cached(cache / f"{hours * 60:.0f}-minutes", partial(_crowd, alone.data, hours, bench.sets))
        frames = exhaustive_search.describe_videos(Path(), cache / "peer.pickle")
        some = dict(list(truth.items())[::PEER_EVERY])
        with Library(alone) as library:
            for name, examples in ("The set", truth), (f"{len(some)} of its examples", some):
                yield Row(name, "", figures(lambda example: read_hits(library.search(example)), examples))
        yield Row(
            "The same by RootSIFT and RANSAC",
            "",
            figures(lambda name: exhaustive_search.search(Path(name), frames), some),
        )

    with serving(crowded.data) as channel:
        by_grpc(channel, folder, PATIENT_S)(next(iter(truth)))  # loads what a search needs
        lookup = partial(VideoServiceStub(channel).GetMatches, GetMatchesRequest(video_id="distractor-0-0"))
        with asking(lookup, LOOKUP_EVERY_S) as lookups_s:
            yield Row(
                f"Among {hours:g} hours of distractors",
                "",
                figures(by_grpc(channel, folder, PATIENT_S), truth),
            )
            yield Row(
                f"The same within {DEADLINE_S} s", "", figures(by_grpc(channel, folder, DEADLINE_S), truth)
            )
        yield Row("Other lookups meanwhile, p99", "", f"{p99_ms(lookups_s):.0f} ms")


def examples_of(bench: Bench) -> Truth:
    return dict(list(read_truth(bench.sets / "sightings").items())[:: 8 if bench.trial else 1])


def by_grpc(channel: grpc.Channel, folder: Path, timeout_s: float) -> Search:
    """A search that outlasts its deadline has found nothing."""

    def search(example: str) -> list[Sighting]:
        request = SearchRequest(picture=(folder / example).read_bytes())
        try:
            return read_hits(SearchServiceStub(channel).Search(request, timeout=timeout_s).sightings)
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.DEADLINE_EXCEEDED:
                raise
            return []

    return search


def figures(search: Search, truth: Truth) -> dict[str, str]:
    hits: dict[str, Sequence[Sighting]] = {}
    took_s = fmean(seconds_of(lambda name=name: hits.update({name: search(name)})) for name in truth)
    false = sum(hit.confident and hit.video_id not in truth[name] for name in truth for hit in hits[name])
    scores = score_sightings(hits, truth)
    maps = {
        f"mAP, {name.removesuffix('_map')}": f"{score:.3f}" for name, score in scores.items() if "map" in name
    }
    return {
        "Time for a query": f"{took_s:.2f} s",
        **maps,
        "`confident` recall": f"{scores['confident_recall']:.2f}",
        "False `confident` hits": str(false),
    }


def _ingest(data: Path) -> None:
    with Library(Settings().embedded_in(data)) as library:
        library.ingest("videos")


def _crowd(alone: Path, hours: float, sets: Path, data: Path) -> None:
    shutil.copytree(alone, data, symlinks=True)
    add_distractors(hours, sets, data.parent / "distractors", Settings().embedded_in(data))
