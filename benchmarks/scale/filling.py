"""What the two kinds of filler share: a cached folder, rows written in bulk, and the index's segments."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from resight.settings import Settings
from resight.storage.index.collections import SegmentSizes
from resight.storage.stores import Stores
from resight.v1.video_pb2 import STATUS_DONE

EPOCH = datetime(2026, 1, 1, tzinfo=UTC)
UPLOADERS = 1000


def cached(folder: Path, fill: Callable[[Path], None]) -> Settings:
    """The settings of a data folder, which is filled first if it is not there."""
    if not folder.exists():
        draft = folder.with_suffix(".unfinished")
        shutil.rmtree(draft, ignore_errors=True)
        fill(draft)
        draft.rename(folder)
    return Settings().embedded_in(folder)


@contextmanager
def in_bulk(folder: Path) -> Iterator[Stores]:
    """Stores whose index seals no segment until it is compacted."""
    settings = Settings(stores={"indexing": {"fresh_points": 2**31}})
    with closing(Stores(settings.embedded_in(folder))) as stores:
        yield stores


def segment_ends(points: int, sizes: SegmentSizes) -> list[int]:
    """Say where segments would end had so many points come one by one, so that each is built only once."""
    ends, size = [0], sizes.fresh_points
    while 2 * size <= sizes.merged_points:
        size *= 2
    while size >= sizes.fresh_points:
        while ends[-1] + size <= points:
            ends.append(ends[-1] + size)
        size //= 2
    return ends[1:]


def video_id(number: int) -> str:
    return f"filler-{number}"


def video_row(number: int) -> dict[str, Any]:
    at = EPOCH + timedelta(minutes=number)
    return {
        "video_id": video_id(number),
        "newest_revision": 1,
        "revision": 1,
        "status": STATUS_DONE,
        "error": "",
        "uri": f"file:///{video_id(number)}",
        "stamp": "",
        "sha256": video_id(number),
        "uploader_id": f"uploader-{number % UPLOADERS}",
        "uploaded_at": at,
        "arrived_at": at,
    }
