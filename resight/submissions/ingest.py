"""Processes video files."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path

from resight.storage.catalog import Catalog, videos
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_FAILED, Outcome
from resight.videos.admission import Admission


def ingest(
    paths: Sequence[Path],
    admission: Admission,
    submit: Callable[[Upload], Future[None]],
    capacity: int,
    catalog: Catalog,
) -> Iterator[tuple[Path, Outcome]]:
    """Yield each file's outcome as soon as it is known, with at most `capacity` videos in hand."""
    in_hand: dict[Future[None], tuple[Path, str]] = {}

    def collect() -> Iterator[tuple[Path, Outcome]]:
        for future in wait(in_hand, return_when=FIRST_COMPLETED).done:
            path, video_id = in_hand.pop(future)
            future.result()
            record = videos.record_of(catalog, video_id)
            assert record, "a video's row outlives it"
            status = STATUS_FAILED if record.fetch_error else record.status
            yield path, Outcome(video_id=video_id, status=status, error=record.problem)

    for path in paths:
        admitted = admission.admit(path)
        if isinstance(admitted, Outcome):
            yield path, admitted
            continue
        # A file waits for another with its bytes, and then takes over that one's analysis.
        digest = admission.digests.get(path)
        while digest and any(admission.digests.get(other) == digest for other, _ in in_hand.values()):
            yield from collect()
        in_hand[submit(admitted)] = path, admitted.video_id
        if len(in_hand) >= capacity:
            yield from collect()
    while in_hand:
        yield from collect()
