"""What every scorer shares: a labelled set after it has been ingested, and the ratios of its figures."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from resight.library import Library
from resight.v1.video_pb2 import Outcome, Video

Progress = Callable[[Outcome, int], None] | None
"""Called as each of so many videos is done."""


@dataclass(frozen=True)
class Run:
    library: Library
    truth: dict[str, dict[str, Any]]
    """Each video's labels, by its id."""

    def videos(self) -> Iterator[tuple[Video, dict[str, Any]]]:
        return ((self.library.show(video_id), labels) for video_id, labels in self.truth.items())


def share(part: float, whole: float) -> float:
    """Of nothing, none was got wrong."""
    return part / whole if whole else 1.0


def f1(hits: int, found: int, true: int) -> float:
    return share(2 * hits, found + true)
