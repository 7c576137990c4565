"""The in-process runner: takes uploads through the four stages, several at a time."""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from resight import logs
from resight.consumers import faults
from resight.consumers.jobs import STAGES, Analysis, Result, Step
from resight.consumers.stages import Stages, stages_or_default
from resight.errors import ResightError
from resight.settings import Settings
from resight.storage.stores import Stores
from resight.v1.upload_pb2 import Upload

BACKGROUND_NICENESS = 10
"""Videos get a tenth of a lookup's claim on a core. Less would starve them beside any other busy program."""

Run = Callable[[str, Callable[[], Step], Upload | Analysis], Result]
"""Takes a message through the named stage, which the callable loads, and deals with its faults."""


def _lower_priority() -> None:
    if sys.platform == "linux":  # elsewhere a priority is the whole process's
        os.nice(BACKGROUND_NICENESS)


class _StageLoader:
    """Loads a stage in the background. After a failure, the next video to ask starts another try."""

    def __init__(self, thread: ThreadPoolExecutor, load: Callable[[], Step]) -> None:
        self._start: Callable[[], Future[Step]] = lambda: thread.submit(load)
        self._lock = threading.Lock()
        self._attempt: Future[Step] | None = self._start()

    def result(self) -> Step:
        with self._lock:
            attempt = self._attempt = self._attempt or self._start()
        if attempt.exception():
            with self._lock:
                if self._attempt is attempt:
                    self._attempt = None
        return attempt.result()


class Pipeline:
    """Starts loading the networks and the index at once, beside the first video's decoding."""

    def __init__(
        self, settings: Settings, stores: Stores, stages: Stages | None = None, *, in_background: bool = False
    ) -> None:
        """`in_background` makes its work, and all that it starts, give way to the process's other threads."""
        on_start = _lower_priority if in_background else None
        stages = stages_or_default(stages)
        self._stores = stores
        self._abandoned = threading.Event()
        self._workers = ThreadPoolExecutor(capacity(settings), "video", on_start)
        self._shots = stages.shots(settings, stores)
        # One thread, in order of need: threads that import the same packages can trip over each other.
        self._loader = ThreadPoolExecutor(1, "load", on_start)
        self._later_stages = [
            _StageLoader(self._loader, partial(build, settings, stores))
            for build in (stages.tracklets, stages.features, stages.matcher)
        ]

    def submit(self, upload: Upload, trusted: bool = False, run: Run | None = None) -> Future[None]:
        """Queue an upload, whose file must lie under the roots unless it is `trusted`.

        How it ended is in the catalog. With no `run`, nothing is retried, and the future raises an outage.
        """
        return self._workers.submit(self._process, upload, trusted, run or self._run_once)

    def close(self) -> None:
        """Block until the work in flight is done."""
        self._workers.shutdown()
        self._loader.shutdown(cancel_futures=True)
        self._shots.close()

    def abandon(self) -> None:
        """Return at once. Videos in flight stay pending, and their threads end with their present stage."""
        self._abandoned.set()
        self._workers.shutdown(wait=False, cancel_futures=True)
        self._loader.shutdown(wait=False, cancel_futures=True)
        self._shots.close()

    def _process(self, upload: Upload, trusted: bool, run: Run) -> None:
        loaders: list[Callable[[], Any]] = [lambda: self._shots if trusted else self._shots.from_roots]
        loaders += [partial(self._when_ready, stage) for stage in self._later_stages]
        message: Any = upload
        with logs.about(video_id=upload.video_id):
            for stage, load in zip(STAGES, loaders, strict=True):
                if (message := run(stage, load, message)) is None:
                    return

    def _run_once(self, stage: str, load: Callable[[], Step], message: Upload | Analysis) -> Result:
        upload = message if isinstance(message, Upload) else message.upload
        try:
            return load()(message)
        except Exception as error:
            if self._abandoned.is_set():
                raise
            if faults.discard_if_superseded(self._stores, upload):
                return None  # its blobs were swept from under it
            if not faults.is_outage(error):
                faults.fail_video(self._stores.catalog, upload, error)
                return None
            if isinstance(error, OSError):
                raise ResightError(f"the {stage} stage cannot run: {error}") from error
            raise

    def _when_ready(self, stage: _StageLoader) -> Step:
        if self._abandoned.is_set():
            raise ResightError("the work was abandoned")
        try:
            return stage.result()
        except ResightError:
            raise
        except Exception as error:
            raise ResightError(f"a stage could not be loaded: {error!r}") from error


def capacity(settings: Settings) -> int:
    """Say how many videos a pipeline works on at once."""
    return settings.pipeline.videos_per_core * settings.inference.cores
