"""Copy checks and search by example, among 1,000, 10,000 and 100,000 videos."""

import time
from collections.abc import Iterator
from contextlib import closing

from benchmarks.measuring import Bench, Row
from benchmarks.scale.footage import libraries, uploads_of
from benchmarks.scale.serving import PATIENT_S, serving, warm
from benchmarks.search import by_grpc, examples_of, figures
from resight.copies.lookup import CopyChecker
from resight.settings import Settings
from resight.storage.catalog.outlines import outline_of
from resight.storage.stores import Stores


def rows(bench: Bench) -> Iterator[Row]:
    for size, settings in libraries(bench, (200,) if bench.trial else (1000, 10_000, 100_000)):
        warm(settings.data)
        among = f"among {size:,} filler videos"
        yield Row(f"Copy checks {among}", "", _copy_checks(bench, settings))
        yield Row(f"Search {among}", "", _searches(bench, settings))


def _copy_checks(bench: Bench, settings: Settings) -> dict[str, str]:
    uploads = uploads_of(bench)
    with closing(Stores(settings)) as stores:
        check = CopyChecker(settings.copies, stores)
        check(next(iter(uploads)))  # loads what a check needs
        started = time.perf_counter()
        found = {(name, each.ours.other_video_id) for name in uploads for each in check(name)}
        took_s = time.perf_counter() - started
        upload_s = sum(outline_of(stores.catalog, name).media.duration_s for name in uploads)
    true = {(name, original) for name, original in uploads.items() if original}
    # The `sightings` set's things are pasted into the originals' footage, so those videos are copies too.
    false = [other for _, other in found - true if not other.startswith("videos/")]
    return {
        "Time for a second of upload": f"{1000 * took_s / upload_s:.0f} ms",
        "Copies found": f"{len(found & true)} of {len(true)}",
        "False copies": str(len(false)),
    }


def _searches(bench: Bench, settings: Settings) -> dict[str, str]:
    folder = bench.sets / "sightings"
    truth = examples_of(bench)
    with serving(settings.data) as channel:
        search = by_grpc(channel, folder, PATIENT_S)
        search(next(iter(truth)))  # loads what a search needs
        return figures(search, truth)
