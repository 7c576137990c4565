"""The metrics and logs of videos that a server processes itself, under the names that Kafka workers use."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from resight import metrics
from resight.consumers.kafka.topics import INPUTS, LIVE
from resight.errors import ResightError, VideoError
from resight.storage.fetching import FetchError
from resight.v1.analysis_pb2 import Media, Shots
from resight.v1.match_pb2 import Matches

logger = logging.getLogger(__name__)

_Input = TypeVar("_Input")
_Output = TypeVar("_Output")


def start_series() -> None:
    for stage in INPUTS:
        metrics.start_stage(stage, LIVE)


class Meter:
    """Follows one submission through the pipeline."""

    def __init__(self) -> None:
        self._received = time.monotonic()
        self._stage = "shots"
        self._media = Media()

    def __call__(self, stage: str, step: Callable[[_Input], _Output], message: _Input) -> _Output:
        self._stage, started = stage, time.monotonic()
        try:
            result = step(message)
        except Exception as error:
            if isinstance(error, VideoError) or not isinstance(error, ResightError):
                self.failed(error)
            raise
        if result is None:
            self._count("skipped", 0)
            return result
        if isinstance(result, Shots):
            self._media.CopyFrom(result.media)
        metrics.STAGE_SECONDS.labels(stage, LIVE).observe(time.monotonic() - started)
        self._count("partial" if self._media.partial_cause else "done", self._media.duration_s)
        if isinstance(result, Matches):
            metrics.MATCHES.labels("object").inc(len(result.objects))
            metrics.MATCHES.labels("copy").inc(len(result.copies))
            metrics.UPLOAD_TO_MATCH_SECONDS.labels(LIVE).observe(time.monotonic() - self._received)
            logger.info("Finished, with %d matches.", len(result.objects))
        return result

    def retried(self, error: BaseException) -> None:
        store = str(error).partition(":")[0]
        cause = "upload" if isinstance(error, FetchError) else store if store in metrics.STORES else "other"
        metrics.RETRIES.labels(self._stage, cause).inc()

    def failed(self, error: Exception) -> None:
        logger.warning("Failed: %s", error)
        self._count("failed", 0)

    def _count(self, outcome: str, duration_s: float) -> None:
        metrics.VIDEOS.labels(self._stage, LIVE, outcome).inc()
        metrics.VIDEO_SECONDS.labels(self._stage, LIVE, outcome).inc(duration_s)
