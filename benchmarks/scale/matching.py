"""Matching an upload, and false matches, in libraries of up to a million objects."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from statistics import median

from benchmarks.measuring import Bench, Row
from benchmarks.scale.objects import A_VIDEO, Population, library_of, majors_in, real_objects
from benchmarks.scale.serving import seconds_of, warm
from resight.consumers.matcher import MatcherStage
from resight.matches.candidates import best_matches
from resight.settings import Settings
from resight.storage.files import Fingerprint
from resight.storage.stores import Stores
from resight.v1.upload_pb2 import Upload
from resight.videos import revisions

UPLOADS = 40


def rows(bench: Bench) -> Iterator[Row]:
    sizes = (100, 1000) if bench.trial else (1000, 10_000, 100_000)
    with ExitStack() as opened:
        timers, strangers = {}, real_objects(bench)[1]
        for videos in sizes:
            settings, population = library_of(bench, videos)
            warm(settings.data)
            stores = opened.enter_context(closing(Stores(settings)))
            timers[videos] = _matching_times(population, settings, stores)
            fooled = sum(
                best_matches([each], 1, settings, stores)[0].confident for each in majors_in(strangers)
            )
            yield Row(
                f"Real objects with a false `confident` match among {videos * A_VIDEO:,}",
                "",
                f"{fooled} of {len(strangers.objects)}",
            )
        # In turns, so that a change in the machine's pace falls on all alike.
        rounds = zip(*timers.values(), strict=True)
        small_s, *_, large_s = map(median, zip(*rounds, strict=True))
    yield Row(
        f"Time to match one upload at {sizes[-1] * A_VIDEO:,} objects, against {sizes[0] * A_VIDEO:,}",
        "at most 2×",
        {
            "Ratio": f"{large_s / small_s:.2f}×",
            "Large library": f"{1000 * large_s:.0f} ms",
            "Small library": f"{1000 * small_s:.0f} ms",
        },
    )


def _matching_times(population: Population, settings: Settings, stores: Stores) -> Iterator[float]:
    """Of the whole matcher stage. Each upload is then deleted, so that the library stays as it was."""
    matcher = MatcherStage(settings, stores)
    for video in population.features(range(population.videos, population.videos + UPLOADS)):
        upload = video.upload
        upload.revision = time.time_ns() // 1000
        revisions.accept(stores.catalog, upload, Fingerprint("", upload.video_id))
        took_s = seconds_of(partial(matcher, video))
        revisions.delete(
            stores.catalog, Upload(video_id=upload.video_id, revision=upload.revision, delete=True)
        )
        stores.sweep()
        yield took_s
